/* LLVM's "The PDB File Format": the MSF container, the PDB info stream and the DBI stream's header. */
#include "host/symbols/pdb.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "lib/base/bits.h"

#define MSF_MAGIC         "Microsoft C/C++ MSF 7.00\r\n\032DS"
#define MSF_BLOCK_SIZE    32U
#define MSF_BLOCK_COUNT   40U
#define MSF_DIRECTORY_MAP 52U
#define INFO_STREAM       1U
#define DBI_STREAM        3U
#define DBI_MACHINE       58U
#define INFO_GUID         12U
#define NO_STREAM         UINT32_MAX

struct msf {
    struct bytes file, directory_blocks;
    uint64_t block_size;
    bool overrun;
};

static struct bytes block(struct msf *msf, uint64_t number)
{
    struct bytes bytes = bytes_part(msf->file, number * msf->block_size, msf->block_size);
    msf->overrun |= bytes.overrun || !number;
    return bytes;
}

static uint64_t directory_word(struct msf *msf, uint64_t index)
{
    uint64_t number = bytes_field(msf->directory_blocks, 4 * (4 * index / msf->block_size), 4);
    return bytes_field(block(msf, number), 4 * index % msf->block_size, 4);
}

/* The directory has the number of streams, their sizes, and then their blocks. */
static struct bytes first_block_of(struct msf *msf, unsigned stream)
{
    uint64_t index = 1 + directory_word(msf, 0);
    for (unsigned earlier = 0; earlier < stream; earlier++) {
        const uint64_t size = directory_word(msf, 1 + earlier);
        index += size == NO_STREAM ? 0 : (size + msf->block_size - 1) / msf->block_size;
    }
    return block(msf, directory_word(msf, index));
}

bool pdb_identify(struct mapping file, uint8_t guid[PE_GUID_BYTES], uint16_t *machine, struct text *error)
{
    struct msf msf = {.file = bytes_over(file.bytes, file.size)};
    if (file.size < sizeof MSF_MAGIC || memcmp(file.bytes, MSF_MAGIC, sizeof MSF_MAGIC) != 0)
        return text_fail(error, "it has no PDB header");
    msf.block_size = bytes_field(msf.file, MSF_BLOCK_SIZE, 4);
    if (msf.block_size < 512 || msf.block_size * bytes_field(msf.file, MSF_BLOCK_COUNT, 4) > file.size)
        return text_fail(error, "the PDB is cut short or corrupt");
    msf.directory_blocks = block(&msf, bytes_field(msf.file, MSF_DIRECTORY_MAP, 4));

    const struct bytes info = first_block_of(&msf, INFO_STREAM), dbi = first_block_of(&msf, DBI_STREAM);
    if (msf.overrun || directory_word(&msf, 0) <= DBI_STREAM)
        return text_fail(error, "the PDB's directory is corrupt");
    memcpy(guid, info.next + INFO_GUID, PE_GUID_BYTES);
    *machine = (uint16_t)bytes_field(dbi, DBI_MACHINE, 2);
    return true;
}

/* Offsets in the stub. Its one section has the same offset in the file as in memory. */
enum {
    STUB_PE = 0x40,
    STUB_OPTIONAL = STUB_PE + 24,
    STUB_SECTION = STUB_OPTIONAL + 240,
    STUB_DEBUG = 0x200,
    STUB_CODEVIEW = STUB_DEBUG + 28,
    STUB_PATH = STUB_CODEVIEW + 24,
    STUB_BYTES = STUB_PATH + PATH_MAX,
};

int pdb_make_stub(const char *path, const uint8_t guid[PE_GUID_BYTES])
{
    static const struct {
        uint32_t at, value;
    } fields[] = {
        {0, 0x5A4D}, /* MZ */
        {0x3C, STUB_PE},
        {STUB_PE, 0x4550},                        /* PE */
        {STUB_PE + 4, 1U << 16 | PE_MACHINE_X64}, /* with one section */
        {STUB_PE + 20, STUB_SECTION - STUB_OPTIONAL},
        {STUB_OPTIONAL, 0x20B},    /* PE32+ */
        {STUB_OPTIONAL + 108, 16}, /* data directories */
        {STUB_OPTIONAL + 160, STUB_DEBUG},
        {STUB_OPTIONAL + 164, STUB_CODEVIEW - STUB_DEBUG},
        {STUB_SECTION + 8, STUB_BYTES - STUB_DEBUG},
        {STUB_SECTION + 12, STUB_DEBUG},
        {STUB_SECTION + 16, STUB_BYTES - STUB_DEBUG},
        {STUB_SECTION + 20, STUB_DEBUG},
        {STUB_DEBUG + 12, 2}, /* CodeView */
        {STUB_DEBUG + 16, STUB_BYTES - STUB_CODEVIEW},
        {STUB_DEBUG + 20, STUB_CODEVIEW},
        {STUB_CODEVIEW, 0x53445352}, /* RSDS */
    };
    char stub[STUB_BYTES] = {0};
    for (size_t i = 0; i < LENGTH(fields); i++)
        memcpy(stub + fields[i].at, &fields[i].value, sizeof fields[i].value);
    memcpy(stub + STUB_CODEVIEW + 4, guid, PE_GUID_BYTES);
    if (!realpath(path, stub + STUB_PATH))
        stub[STUB_PATH] = '\0';
    return memory_file(stub, sizeof stub);
}
