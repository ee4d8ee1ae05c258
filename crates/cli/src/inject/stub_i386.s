# A whole ELF shared object for 32-bit x86, up to its two strings. It needs no other library and
# exports nothing. When loaded, it leaves an empty file named after the program in the trace.

.pushsection .rodata.gputime_stub, "a"
.globl gputime_stub_start, gputime_stub_end
.balign 4
gputime_stub_start:
.Lelf:
    .byte 0x7f, 'E', 'L', 'F', 1, 1, 1, 0, 0, 0, 0, 0, 0, 0, 0, 0
    .short 3, 3                     # ET_DYN, EM_386
    .long 1, 0                      # version, entry
    .long .Lsegments - .Lelf, 0, 0  # program headers, section headers, flags
    .short 52, 32, 4, 0, 0, 0       # the sizes and counts of the headers

.Lsegments:
# type, offset, address twice, size twice, permissions, alignment
.macro gputime_segment type, offset, address, size, permissions, alignment
    .long \type, \offset, \address, \address, \size, \size, \permissions, \alignment
.endm
.set .Lsize, .Lvariable - .Lelf + {variable_length} + {suffix_length}
.set .Lat, .Ldynamic - .Lelf
    gputime_segment 1, 0, 0, .Lsize, 5, 0x1000
    # The file again, writable, as glibc before 2.35 relocates the dynamic section in place.
    gputime_segment 1, 0, 0x1000, .Lsize, 6, 0x1000
    gputime_segment 2, .Lat, (0x1000+.Lat), (.Lhash-.Ldynamic), 6, 4
    # PT_GNU_STACK. Without it the program's stack would be made executable.
    gputime_segment 0x6474e551, 0, 0, 0, 6, 16
.purgem gputime_segment

.Ldynamic:
    .long 12, .Linit - .Lelf        # DT_INIT
    .long 4, .Lhash - .Lelf         # DT_HASH
    .long 5, .Lzeros - .Lelf, 10, 1 # DT_STRTAB, DT_STRSZ
    .long 6, .Lzeros - .Lelf, 11, 16 # DT_SYMTAB, DT_SYMENT
    .long 0, 0
.Lhash:
    .long 1, 1, 0, 0
.Lzeros:
    .zero 16

.set .Lclose, 6
.set .Lopenat, 295
.set .Llongest_name, 200

# glibc calls it with argc, argv and the environment.
.code32
.Linit:
    pushal
    mov %esp, %ebp
    call .Lhere
.Lhere:
    pop %edx
    add $(.Lvariable - .Lhere), %edx

    mov 44(%ebp), %eax
    test %eax, %eax
    jz .Lreturn
.Lnext_variable:
    mov (%eax), %edi
    test %edi, %edi
    jz .Lreturn
    add $4, %eax
    mov %edx, %esi
    mov ${variable_length}, %ecx
    repe cmpsb
    jne .Lnext_variable
    # Now %edi is at the trace's path, and %esi at the suffix.
    push %esi

    mov $.Lopenat, %eax
    mov ${working_folder}, %ebx
    mov %edi, %ecx
    mov ${as_folder}, %edx
    int $0x80
    mov %eax, %ebx
    test %eax, %eax
    js .Lreturn

    # The file's name is made on the stack: the last part of argv[0], and the suffix.
    mov 40(%ebp), %esi
    mov (%esi), %esi
    test %esi, %esi
    jz .Lclose_folder
    sub $(.Llongest_name + {suffix_length}), %esp
    and $-16, %esp
.Lnext_part:
    mov %esp, %edi
    mov $.Llongest_name, %ecx
.Lnext_byte:
    lodsb
    cmp $'/', %al
    je .Lnext_part
    test %al, %al
    jz .Ladd_suffix
    jecxz .Lnext_byte
    stosb
    dec %ecx
    jmp .Lnext_byte
.Ladd_suffix:
    mov -4(%ebp), %esi
    mov ${suffix_length}, %ecx
    rep movsb

    mov $.Lopenat, %eax
    mov %esp, %ecx
    mov ${as_new_file}, %edx
    mov $0644, %esi
    int $0x80
    test %eax, %eax
    js .Lclose_folder
    push %ebx
    mov %eax, %ebx
    mov $.Lclose, %eax
    int $0x80
    pop %ebx
.Lclose_folder:
    mov $.Lclose, %eax
    int $0x80
.Lreturn:
    mov %ebp, %esp
    popal
    ret
.code64

.Lvariable:
gputime_stub_end:
.popsection
