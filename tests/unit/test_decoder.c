/* The x86 decoder against Capstone, on every instruction of the C library. */
#include "unit.h"

#ifdef HAVE_CAPSTONE

#include <capstone/capstone.h>
#include <fcntl.h>
#include <inttypes.h>

#include "arch/x86_64_decode.h"
#include "base/lazy.h"
#include "elf/elf_file.h"

enum {
    MOST_SHOWN = 20
};

struct comparison {
    csh handle;
    cs_insn *theirs;
    __typeof__(&cs_disasm_iter) disassemble;
    size_t agreed, differed, unknown_to_capstone;
};

/* The number by which instructions encode a general register of 32 or 64 bits. */
static unsigned encoding_of(x86_reg reg)
{
    static const x86_reg names[][X86_NO_REG] = {
        {X86_REG_RAX, X86_REG_RCX, X86_REG_RDX, X86_REG_RBX, X86_REG_RSP, X86_REG_RBP, X86_REG_RSI,
         X86_REG_RDI, X86_REG_R8, X86_REG_R9, X86_REG_R10, X86_REG_R11, X86_REG_R12, X86_REG_R13,
         X86_REG_R14, X86_REG_R15},
        {X86_REG_EAX, X86_REG_ECX, X86_REG_EDX, X86_REG_EBX, X86_REG_ESP, X86_REG_EBP, X86_REG_ESI,
         X86_REG_EDI, X86_REG_R8D, X86_REG_R9D, X86_REG_R10D, X86_REG_R11D, X86_REG_R12D,
         X86_REG_R13D, X86_REG_R14D, X86_REG_R15D}};
    for (unsigned i = 0; i < X86_NO_REG; i++)
        if (reg == names[0][i] || reg == names[1][i])
            return i;
    return X86_NO_REG;
}

static bool is_in_group(const cs_insn *theirs, int group)
{
    return memchr(theirs->detail->groups, group, theirs->detail->groups_count);
}

static enum x86_flow flow_of(const cs_insn *theirs)
{
    bool is_direct = theirs->detail->x86.operands[0].type == X86_OP_IMM;
    switch (theirs->id) {
    case X86_INS_CALL:
        return is_direct ? X86_CALL : X86_CALL_INDIRECT;
    case X86_INS_JMP:
        return is_direct ? X86_JUMP : X86_JUMP_INDIRECT;
    case X86_INS_RET:
        return X86_RETURN;
    case X86_INS_INT3:
    case X86_INS_HLT:
    case X86_INS_UD2:
        return X86_TRAP;
    default:
        return is_in_group(theirs, CS_GRP_BRANCH_RELATIVE) ? X86_BRANCH : X86_GOES_ON;
    }
}

static bool is_register(const cs_x86_op *operand, unsigned encoding)
{
    return operand->type == X86_OP_REG &&
           (operand->size < 4 || encoding_of(operand->reg) == encoding);
}

static bool is_rm_operand(const cs_x86_op *operand, const struct instruction *ours)
{
    if (!ours->in_memory)
        return is_register(operand, ours->base);
    bool is_indexed = encoding_of(operand->mem.index) != X86_NO_REG;
    return operand->type == X86_OP_MEM && encoding_of(operand->mem.base) == ours->base &&
           is_indexed == ours->indexed && (int32_t)operand->mem.disp == ours->displacement;
}

/* Capstone extends an immediate's sign to the operand's size, or further. */
static bool is_immediate(const cs_x86_op *operand, int64_t immediate)
{
    return operand->type == X86_OP_IMM && memcmp(&operand->imm, &immediate, operand->size) == 0;
}

/* For the instructions whose operands sprof reads. Capstone lists the destination first. */
static bool operands_agree(const cs_x86_op *operands, const struct instruction *ours)
{
    bool widths_agree = ours->wide == (operands[0].size == 8);
    if (ours->flow == X86_CALL || ours->flow == X86_JUMP || ours->flow == X86_BRANCH)
        return (uint64_t)operands[0].imm == x86_target(ours);
    switch (ours->opcode) {
    case 0x50 ... 0x5f:
        return is_register(&operands[0], ours->reg);
    case 0x68:
        return is_immediate(&operands[0], ours->immediate);
    case 0x81:
    case 0x83:
        return is_rm_operand(&operands[0], ours) && is_immediate(&operands[1], ours->immediate);
    case 0x01:
    case 0x21:
    case 0x29:
    case 0x31:
    case 0x89:
        return widths_agree && is_rm_operand(&operands[0], ours) &&
               is_register(&operands[1], ours->reg);
    case 0x8b:
    case 0x8d:
        return widths_agree && is_register(&operands[0], ours->reg) &&
               is_rm_operand(&operands[1], ours);
    case 0xff:
        return is_rm_operand(&operands[0], ours);
    default:
        return true;
    }
}

static uint64_t rip_operand(const cs_insn *theirs)
{
    const cs_x86 *details = &theirs->detail->x86;
    for (size_t i = 0; i < details->op_count; i++)
        if (details->operands[i].type == X86_OP_MEM && details->operands[i].mem.base == X86_REG_RIP)
            return theirs->address + theirs->size + (uint64_t)details->operands[i].mem.disp;
    return 0;
}

/* What the two disagree on, or NULL. */
static const char *difference(const cs_insn *theirs, const struct instruction *ours)
{
    if (theirs->address + theirs->size != ours->end)
        return "length";
    if (flow_of(theirs) != ours->flow)
        return "flow of control";
    if (rip_operand(theirs) != x86_rip_operand(ours))
        return "address from rip";
    return operands_agree(theirs->detail->x86.operands, ours) ? NULL : "operands";
}

static void compare_section(struct comparison *comparison, const struct code *code, uint64_t start,
                            uint64_t end)
{
    const cs_insn *theirs = comparison->theirs;
    struct instruction ours;
    for (uint64_t at = start; at < end; at = ours.end) {
        if (!x86_decode(code, at, &ours))
            fail_msg("sprof cannot decode the instruction at %" PRIx64, at);
        const uint8_t *bytes = code->bytes + (at - code->start);
        /* A wrong length here would still show, by throwing off the instructions after it. */
        if (!comparison->disassemble(comparison->handle, &bytes, &(size_t){end - at},
                                     &(uint64_t){at}, comparison->theirs)) {
            comparison->unknown_to_capstone++;
            continue;
        }
        const char *what = difference(theirs, &ours);
        if (!what) {
            comparison->agreed++;
            continue;
        }
        if (comparison->differed < MOST_SHOWN)
            print_message("%" PRIx64 ", %s %s: they differ on the %s\n", at, theirs->mnemonic,
                          theirs->op_str, what);
        comparison->differed++;
    }
}

static void compare_file(struct comparison *comparison, const char *path)
{
    AUTO_CLOSE int fd = open(path, O_RDONLY);
    struct elf_file file;
    assert_true(elf_file_init(&file, fd));
    for (struct section_cursor cursor = {.elf = file.elf}; section_cursor_next(&cursor);) {
        uint64_t start = cursor.header.sh_addr;
        struct code code = elf_file_segment(&file, start);
        if (cursor.header.sh_flags & SHF_EXECINSTR)
            compare_section(comparison, &code, start, start + cursor.header.sh_size);
    }
    elf_file_deinit(&file);
}

TEST(decoder_agrees_with_capstone)
{
    assert_non_null(lazy_load(CAPSTONE_LIBRARY));
    struct comparison comparison = {.disassemble = CAPSTONE(cs_disasm_iter)};
    assert_int_equal(CAPSTONE(cs_open)(CS_ARCH_X86, CS_MODE_64, &comparison.handle), CS_ERR_OK);
    CAPSTONE(cs_option)(comparison.handle, CS_OPT_DETAIL, CS_OPT_ON);
    comparison.theirs = CAPSTONE(cs_malloc)(comparison.handle);
    Dl_info library;
    assert_true(dladdr((void *)stdout, &library));
    compare_file(&comparison, library.dli_fname);
    CAPSTONE(cs_free)(comparison.theirs, 1);
    CAPSTONE(cs_close)(&comparison.handle);
    print_message(
        "%zu instructions agreed and %zu differed; Capstone %d could not decode %zu more\n",
        comparison.agreed, comparison.differed, CS_API_MAJOR, comparison.unknown_to_capstone);
    assert_int_equal(comparison.differed, 0);
    assert_true(comparison.agreed > 100000);
    assert_true(comparison.unknown_to_capstone < comparison.agreed / 50);
}

#else

TEST(decoder_agrees_with_capstone)
{
    print_message("it needs a sprof that is built with Capstone\n");
    skip();
}

#endif

RUN_TESTS(cmocka_unit_test(decoder_agrees_with_capstone))
