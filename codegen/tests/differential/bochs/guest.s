# A boot sector that runs the cases which follow it on the disk.
#
# A case is a sector with its code's size, then its code, then its memory. A size of zero ends the list. The
# memory is written back once the code has run.
        .intel_syntax noprefix
        .set TABLES, 0x1000
        .set HANDLERS, 0x4000
        .set HEADER, 0x100000
        .set CODE, 0x101000
        .set MEMORY_BYTES, 0x10000
        # The last memory that is mapped, so that the page after it faults.
        .set MEMORY, 0x1000000 - MEMORY_BYTES

        .code16
        cli
        xor ax, ax
        mov ds, ax
        mov es, ax
        mov di, TABLES
        mov cx, 0x4000
        rep stosb
        mov word ptr [TABLES], TABLES + 0x1003
        mov word ptr [TABLES + 0x1000], TABLES + 0x2003
        mov di, TABLES + 0x2000
        mov eax, 0x83
1:      mov [di], eax
        add di, 8
        add eax, 0x200000
        cmp eax, MEMORY
        jb 1b
        mov eax, TABLES
        mov cr3, eax
        mov eax, 0x40620        # PAE, SSE and XSAVE
        mov cr4, eax
        mov ecx, 0xc0000080
        rdmsr
        or ah, 1                # long mode
        wrmsr
        lgdt [segments]
        mov eax, 0x80000003     # paging
        mov cr0, eax
        ljmp 8, offset start

        .code64
start:  mov esp, 0x90000
        xor ecx, ecx
        xor edx, edx
        mov eax, 0xe7           # every register up to AVX-512's
        xsetbv
        mov edi, HANDLERS       # Any fault ends the run.
        mov rax, 0x8e0000080000
        mov ax, offset done
1:      mov [rdi], rax
        add edi, 16
        cmp edi, HANDLERS + 512
        jne 1b
        lidt [handlers]
        xor ebx, ebx
next:   mov edi, HEADER
        mov ebp, 512
        call read
        mov edi, CODE
        mov ebp, [HEADER]
        test ebp, ebp
        jz done
        call read
        push rbx
        mov edi, MEMORY
        mov ebp, MEMORY_BYTES
        call read
        mov edi, MEMORY
        mov eax, CODE
        call rax
        pop rbx
        mov esi, MEMORY
        mov ebp, MEMORY_BYTES
write:  mov cl, 0x30
        call sector
        rep outsd
        sub ebp, 512
        jnz write
        jmp next
done:   mov esi, offset shutdown
        mov ecx, 8
        mov edx, 0x8900
        rep outsb
shutdown:
        .ascii "Shutdown"

        # Reads ebp bytes to rdi.
read:   mov cl, 0x20
        call sector
        rep insd
        sub ebp, 512
        jnz read
        ret

        # Starts the ATA command in cl on the sector after ebx, and waits until its data can move.
sector: inc ebx
        mov ch, cl
        mov cl, 0xe0            # the first disk, by sector number
        movzx eax, cx
        shl rax, 24
        or rax, rbx
        shl rax, 8
        inc rax                 # one sector
        mov edx, 0x1f1
1:      inc edx
        out dx, al
        shr rax, 8
        jnz 1b
1:      in al, dx
        test al, 8
        jz 1b
        mov edx, 0x1f0
        mov ecx, 128
        ret

handlers:
        .word 511
        .quad HANDLERS
segments:
        .word 15
        .long segments
        .word 0
        .quad 0x00209a0000000000

        # The harness's `mix`, which also spoils registers as any callee may.
        .org 0x1c0
        xor rdi, rsi
        imul rax, rdi, 31
        add rax, rdx
        rol rax, 9
        sub rax, rcx
        vzeroall
        vpxord zmm31, zmm31, zmm31
        kxorw k1, k1, k1
        ret

        .org 510
        .word 0xaa55
