#include "arch/x86_64_decode.h"

#include <string.h>

/* What follows each opcode: . nothing, m ModRM, b 8 bits, w 16, e 24, d 32, a 64, z 16 or 32 by
 * operand size, v 16, 32 or 64; B and Z ModRM and then b or z; t and T the same for the `test`
 * forms only. p is a prefix and x is invalid. */
static const char one_byte_operands[] = "mmmmbzxxmmmmbzxx"
                                        "mmmmbzxxmmmmbzxx"
                                        "mmmmbzpxmmmmbzpx"
                                        "mmmmbzpxmmmmbzpx"
                                        "pppppppppppppppp"
                                        "................"
                                        "xxxmppppzZbB...."
                                        "bbbbbbbbbbbbbbbb"
                                        "BZxBmmmmmmmmmmmm"
                                        "..........x....."
                                        "aaaa....bz......"
                                        "bbbbbbbbvvvvvvvv"
                                        "BBw.xxBZe.w..bx."
                                        "mmmmxxx.mmmmmmmm"
                                        "bbbbbbbbddxb...."
                                        "p.pp..tT......mm";

static const char two_byte_operands[] = "mmmmx.....x.xm.B"
                                        "mmmmmmmmmmmmmmmm"
                                        "mmmmxxxxmmmmmmmm"
                                        "......x.xxxxxxxx"
                                        "mmmmmmmmmmmmmmmm"
                                        "mmmmmmmmmmmmmmmm"
                                        "mmmmmmmmmmmmmmmm"
                                        "BBBBmmm.mmmmmmmm"
                                        "dddddddddddddddd"
                                        "mmmmmmmmmmmmmmmm"
                                        "...mBmxx...mBmmm"
                                        "mmmmmmmmmmBmmmmm"
                                        "mmBmBBBm........"
                                        "mmmmmmmmmmmmmmmm"
                                        "mmmmmmmmmmmmmmmm"
                                        "mmmmmmmmmmmmmmmm";

enum {
    MAX_LENGTH = 15,
    REX_B = 1,
    REX_X = 2,
    REX_R = 4,
    REX_W = 8,
    SHORT_VEX = 0xc5,
    LONG_VEX = 0xc4,
    EVEX = 0x62,
};

struct decoder {
    uint8_t bytes[2 * MAX_LENGTH + 2]; /* zero-padded, so that no read needs a check of its own */
    size_t at;
    uint8_t rex;
    bool narrow; /* 16-bit operands */
};

static int64_t take_signed(struct decoder *decoder, size_t size)
{
    uint64_t value = 0;
    memcpy(&value, decoder->bytes + decoder->at, size);
    decoder->at += size;
    unsigned unused = size ? 64 - 8 * (unsigned)size : 0;
    return (int64_t)(value << unused) >> unused;
}

static uint8_t extended(const struct decoder *decoder, unsigned field, unsigned rex_bit)
{
    return (uint8_t)((field & 7) | (decoder->rex & rex_bit ? 8 : 0));
}

static void take_modrm(struct decoder *decoder, struct instruction *out)
{
    uint8_t modrm = decoder->bytes[decoder->at++];
    unsigned mode = modrm >> 6;
    out->reg = extended(decoder, modrm >> 3, REX_R);
    out->base = extended(decoder, modrm, REX_B);
    out->in_memory = mode != 3;
    if (!out->in_memory)
        return;
    out->from_rip = mode == 0 && (modrm & 7) == X86_RBP;
    if ((modrm & 7) == X86_RSP) {
        uint8_t sib = decoder->bytes[decoder->at++];
        out->base = extended(decoder, sib, REX_B);
        out->indexed = extended(decoder, sib >> 3, REX_X) != X86_RSP;
    }
    static const uint8_t displacement_sizes[] = {0, 1, 4};
    if (mode == 0 && (out->base & 7) == X86_RBP)
        out->base = X86_NO_REG;
    size_t size = out->base == X86_NO_REG ? 4 : displacement_sizes[mode];
    out->displacement = (int32_t)take_signed(decoder, size);
}

/* Reads the opcode and gives the letter for its operands. */
static char take_opcode(struct decoder *decoder, struct instruction *out)
{
    uint8_t first = decoder->bytes[decoder->at++];
    uint8_t second = decoder->bytes[decoder->at];
    unsigned map;
    if (first == SHORT_VEX) {
        map = 1;
        decoder->at++;
    } else if (first == LONG_VEX || first == EVEX) {
        map = second & 7U;
        decoder->at += first == EVEX ? 3 : 2;
    } else if (first == 0x0f && (second == 0x38 || second == 0x3a)) {
        map = second == 0x38 ? 2 : 3;
        decoder->at++;
    } else if (first == 0x0f) {
        decoder->at++;
        out->opcode = X86_TWO_BYTE + second;
        return two_byte_operands[second];
    } else {
        out->opcode = first;
        out->reg = extended(decoder, first, REX_B);
        return one_byte_operands[first];
    }
    uint8_t opcode = decoder->bytes[decoder->at++];
    out->opcode = X86_OTHER_MAP;
    if (map == 1)
        return two_byte_operands[opcode];
    return map == 3 ? 'B' : 'm';
}

static size_t immediate_size(const struct decoder *decoder, const struct instruction *out,
                             char operands)
{
    size_t operand_size = decoder->narrow && !out->wide ? 2 : 4;
    bool is_test = x86_operation(out) < 2;
    switch (operands) {
    case 'b':
    case 'B':
        return 1;
    case 'w':
        return 2;
    case 'e':
        return 3;
    case 'd':
        return 4;
    case 'a':
        return 8;
    case 'z':
    case 'Z':
        return operand_size;
    case 'v':
        return out->wide ? 8 : operand_size;
    case 't':
        return is_test ? 1 : 0;
    case 'T':
        return is_test ? operand_size : 0;
    default:
        return 0;
    }
}

static enum x86_flow flow_of(const struct instruction *instruction)
{
    switch (instruction->opcode) {
    case 0xe8:
        return X86_CALL;
    case 0xe9:
    case 0xeb:
        return X86_JUMP;
    case 0x70 ... 0x7f:
    case 0xe0 ... 0xe3: /* loop and jrcxz */
    case X86_TWO_BYTE + 0x80 ... X86_TWO_BYTE + 0x8f:
        return X86_BRANCH;
    case 0xc7: /* xbegin goes to its target when the transaction fails */
        return x86_operation(instruction) == 7 && !instruction->in_memory ? X86_BRANCH
                                                                          : X86_GOES_ON;
    case 0xc2:
    case 0xc3:
        return X86_RETURN;
    case 0xcc:
    case 0xf4:
    case X86_TWO_BYTE + 0x0b: /* int3, hlt and ud2 */
        return X86_TRAP;
    case 0xff:
        if (x86_operation(instruction) == 2)
            return X86_CALL_INDIRECT;
        return x86_operation(instruction) == 4 ? X86_JUMP_INDIRECT : X86_GOES_ON;
    default:
        return X86_GOES_ON;
    }
}

bool x86_decode(const struct code *code, uint64_t address, struct instruction *instruction)
{
    if (address < code->start || address >= code->end)
        return false;
    size_t available = code->end - address < MAX_LENGTH ? code->end - address : MAX_LENGTH;
    struct decoder decoder = {0};
    memcpy(decoder.bytes, code->bytes + (address - code->start), available);
    for (; one_byte_operands[decoder.bytes[decoder.at]] == 'p'; decoder.at++) {
        uint8_t prefix = decoder.bytes[decoder.at];
        decoder.rex = prefix >> 4 == 4 ? prefix : 0;
        decoder.narrow |= prefix == 0x66;
    }
    *instruction = (struct instruction){.wide = decoder.rex & REX_W, .base = X86_NO_REG};
    char operands = take_opcode(&decoder, instruction);
    if (strchr("mBZtT", operands))
        take_modrm(&decoder, instruction);
    instruction->immediate = take_signed(&decoder, immediate_size(&decoder, instruction, operands));
    instruction->end = address + decoder.at;
    instruction->flow = flow_of(instruction);
    return operands != 'x' && decoder.at <= available;
}
