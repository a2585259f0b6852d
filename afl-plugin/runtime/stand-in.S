/* Stands in for the function that starts AFL++'s server. It calls that function with the very stack
 * pointer that it would have had, between two steps of ours that leave no trace. So the program's
 * uninitialised variables hold what they hold under the fork server.
 *
 * struct server begins with the return address, the function and room for the stack's bytes. */
  .text
  .globl takeover_stand_in
  .hidden takeover_stand_in
  .type takeover_stand_in, @function
takeover_stand_in:
  pop %rsi
  call cx_client_pointer
  mov %rsi, (%rax)
  lea takeover_before_handshake(%rip), %rdi
  lea 16(%rax), %rsi
  call cx_call_without_trace
  call cx_client_pointer
  call *8(%rax)
  call cx_client_pointer
  push (%rax)
  lea takeover_after_handshake(%rip), %rdi
  lea 16(%rax), %rsi
  jmp cx_call_without_trace

  .section .note.GNU-stack, "", @progbits
