; Globals that are read-only, or whose place someone else decides, stay where they are.
; PASSES: closurex-globals

$inline = comdat any

@read_only = constant i32 1
@elsewhere = external global i32
@per_thread = thread_local global i32 0
@tentative = common global i32 0
@inline = linkonce_odr global i32 0, comdat
@in_section = global i32 0, section "own"
@by_pragma = global i32 0 #0

attributes #0 = { "bss-section"="own" }
