; _exit, _Exit and quick_exit go through the runtime. exit does not.
; PASSES: closurex-exit

declare void @_exit(i32)
declare void @_Exit(i32)
declare void @quick_exit(i32)
declare void @exit(i32)

; CHECK-LABEL: define void @leave()
; CHECK-NEXT: call void @ign.closurex._exit(i32 1)
; CHECK-NEXT: call void @ign.closurex._Exit(i32 2)
; CHECK-NEXT: call void @ign.closurex.quick_exit(i32 3)
; CHECK-NEXT: call void @exit(i32 4)
define void @leave() {
  call void @_exit(i32 1)
  call void @_Exit(i32 2)
  call void @quick_exit(i32 3)
  call void @exit(i32 4)
  ret void
}

; CHECK-LABEL: define internal void @ign.closurex._exit(i32 %0)
; CHECK: %[[LOWER:.*]] = call {{.*}} asm {{.*}} @_exit)
; CHECK: %[[UPPER:.*]] = call {{.*}} asm {{.*}} @_Exit)
; CHECK: icmp eq {{.*}} %[[LOWER]], %[[UPPER]]
; CHECK: call void @__closurex_exit(i32 %0)
; CHECK: musttail call void @_exit(i32 %0)
; CHECK: declare extern_weak void @__closurex_exit(i32)

; CHECK-LABEL: define internal void @ign.closurex.quick_exit(i32 %0)
; CHECK: call void @__closurex_quick_exit(i32 %0)
; CHECK: musttail call void @quick_exit(i32 %0)
