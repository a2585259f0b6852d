# The project, for Meson.
project('project', 'c', default_options: ['werror=true'])
executable('program', 'main.c', link_with: shared_library('count', 'count.c'))
