# The project, for Autotools. The checks compile, link and run test programs.
AC_INIT([project], [1])
AM_INIT_AUTOMAKE([foreign -Werror])
AC_PROG_CC
LT_INIT
AC_CHECK_FUNCS([fork no_such_function])
AC_RUN_IFELSE([AC_LANG_PROGRAM([], [return 0;])], [], [AC_MSG_ERROR([programs do not run])])
AC_CONFIG_FILES([Makefile])
AC_OUTPUT
