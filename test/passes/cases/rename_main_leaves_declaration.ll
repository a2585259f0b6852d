; A main that is defined elsewhere is not this module's to rename.
; PASSES: closurex-rename-main

declare i32 @main()

define i32 @caller() {
  %status = call i32 @main()
  ret i32 %status
}
