# The routines of probing.rs. They are data here, and run only inside a copy of a program.
.pushsection .rodata.equivfuzz_routines, "a"
.balign 8
.globl equivfuzz_routines
equivfuzz_routines:
.Lstart:
    jmp .Lattach
    .balign 8
    jmp .Lpose
    .balign 8
    jmp .Lnote_numbers
    .balign 8
    jmp .Lnote_texts

.macro save
    .irp register, rax, rcx, rdx, rsi, rdi, r8, r9, r10, r11
        push \register
    .endr
.endm
# With the return address, this much then lies above the caller's stack.
.set .Lsaved, 80

.Lattach:
    save
    lea rdi, [rip + .Lstart - {shared_bytes}]
    mov esi, {shared_bytes}
    mov edx, 3                      # PROT_READ | PROT_WRITE
    mov r10d, 0x11                  # MAP_SHARED | MAP_FIXED
    mov r8d, {shared}
    xor r9d, r9d
    mov eax, 9                      # mmap
    syscall
    jmp .Lreturn

.Lpose:
    save
    mov edi, {shared}
.Lclose:
    mov eax, 3                      # close
    syscall
    inc edi
    cmp edi, {shared} + {images}
    jbe .Lclose
    mov edi, 15                     # PR_SET_NAME
    lea rsi, [rip + .Lname]
    mov eax, 157                    # prctl
    syscall
    # The auxiliary vector follows the arguments and the variables.
    mov rax, [rsp + .Lsaved]
    lea rdi, [rsp + rax * 8 + .Lsaved + 16]
.Lvariable:
    add rdi, 8
    cmp qword ptr [rdi - 8], 0
    jne .Lvariable
.Lauxiliary:
    mov rax, [rdi]
    add rdi, 16
    test rax, rax
    jz .Lreturn
    cmp rax, 31                     # AT_EXECFN
    jne .Lauxiliary
    add rsi, {name_bytes}
    mov [rdi - 8], rsi
    jmp .Lreturn

.Lnote_numbers:
    save
    lea r8, [rsp + .Lsaved + 32]
    lea r9, [rsp + .Lsaved + 24]
    jmp .Lnote
.Lnote_texts:
    save
    mov r8, [rsp + .Lsaved + 32]
    mov r9, [rsp + .Lsaved + 24]
.Lnote:
    lea rdi, [rip + .Lstart - {shared_bytes}]
    mov eax, {record_bytes}
    lock xadd [rdi], eax
    cmp eax, {log_bytes} - 2 * {record_bytes}
    ja .Lreturn
    lea rdi, [rdi + rax + {record_bytes} + 4]
    mov eax, [rsp + .Lsaved]
    mov [rdi - 4], eax
    mov rdx, [rsp + .Lsaved + 16]
    call .Lvalue
    add rdi, 1 + {value_bytes}
    mov r8, r9
    mov rdx, [rsp + .Lsaved + 8]
    call .Lvalue
.Lreturn:
    .irp register, r11, r10, r9, r8, rdi, rsi, rdx, rcx, rax
        pop \register
    .endr
    ret

# Writes a length at rdi, and after it up to rdx bytes from r8.
.Lvalue:
    xor ecx, ecx
.Lbyte:
    cmp rcx, rdx
    jae .Lwritten
    mov al, [r8 + rcx]
    test al, al
    jnz .Lkeep
    cmp rdx, {terminated}
    je .Lwritten
.Lkeep:
    inc ecx
    mov [rdi + rcx], al
    cmp ecx, {value_bytes}
    jb .Lbyte
.Lwritten:
    mov [rdi], cl
    ret

.purgem save
.org .Lstart + {code_bytes}
.Lname:
.popsection
