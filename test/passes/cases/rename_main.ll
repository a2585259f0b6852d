; The new main enters the control loop and jumps to the old one. Uses of main lead to the new one.
; PASSES: closurex-rename-main

; CHECK: @pointer = global {{.*}} @main
@pointer = global i32 (i32, i8**)* @main

; CHECK-LABEL: define internal i32 @_ZL4main(i32 %argc,
; CHECK: call i32 @main(i32 0,
; CHECK: blockaddress(@_ZL4main, %done)
define weak hidden i32 @main(i32 %argc, i8** %argv) {
  %again = call i32 @main(i32 0, i8** %argv)
  indirectbr i8* blockaddress(@main, %done), [label %done]
done:
  ret i32 %again
}

; CHECK-LABEL: define weak hidden i32 @main(i32 %0,
; CHECK: icmp ne {{.*}}@__closurex_enter
; CHECK: call void @__closurex_enter()
; CHECK: %[[STATUS:.*]] = musttail call i32 @_ZL4main(i32 %0, {{.*}} %1)
; CHECK-NEXT: ret i32 %[[STATUS]]
; CHECK: declare extern_weak void @__closurex_enter()
