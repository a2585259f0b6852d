; A program's own _exit, and a function that only shares a name with libc's, are left alone.
; PASSES: closurex-exit

declare void @quick_exit(i8*)

define void @_exit(i32 %status) {
  ret void
}

define void @leave() {
  call void @_exit(i32 1)
  call void @quick_exit(i8* null)
  ret void
}
