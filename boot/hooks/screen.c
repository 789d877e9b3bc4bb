/* Text for a firmware that has hung, and can print nothing. UEFI 2.10, "Graphics Output Protocol" and "HII
 * Font Protocol". */
#include "boot/hooks/board.h"
#include "boot/hooks/notify.h"

#define GLYPH_WIDTH  8U
#define GLYPH_HEIGHT 19U
#define FIRST_GLYPH  ' '
#define LAST_GLYPH   '~'
#define INK          UINT32_MAX /* white, and on black, in every format of pixel */

struct image_output {
    UINT16 width, height;
    EFI_GRAPHICS_OUTPUT_BLT_PIXEL *pixels;
};

struct font_protocol {
    void *string_to_image, *string_id_to_image;
    EFI_STATUS(EFIAPI *get_glyph)
    (const struct font_protocol *self, CHAR16 character, const void *style, struct image_output **image,
     UINTN *baseline);
};

static uint8_t glyphs[LAST_GLYPH - FIRST_GLYPH + 1][GLYPH_HEIGHT];
static bool has_font;
static const EFI_GRAPHICS_OUTPUT_PROTOCOL_MODE *mode;
static EFI_PHYSICAL_ADDRESS frame_buffer;

static bool copy_glyph(const struct font_protocol *font, CHAR16 character)
{
    struct image_output *image = NULL;
    if (EFI_ERROR(font->get_glyph(font, character, NULL, &image, NULL)) || !image)
        return false;
    for (size_t y = 0; y < min_u64(image->height, GLYPH_HEIGHT); y++)
        for (size_t x = 0; x < min_u64(image->width, GLYPH_WIDTH); x++)
            glyphs[character - FIRST_GLYPH][y] |=
                (uint8_t)((image->pixels[y * image->width + x].Green != 0) << x);
    uefi_system->BootServices->FreePool(image->pixels);
    uefi_system->BootServices->FreePool(image);
    return true;
}

static void copy_font(void)
{
    static EFI_GUID guid = {0xE9CA4775, 0x8657, 0x47FC, {0x97, 0xE7, 0x7E, 0xD6, 0x5A, 0x08, 0x43, 0x24}};
    const struct font_protocol *font;
    has_font = !EFI_ERROR(uefi_system->BootServices->LocateProtocol(&guid, NULL, (void **)&font));
    for (CHAR16 character = FIRST_GLYPH; has_font && character <= LAST_GLYPH; character++)
        has_font = copy_glyph(font, character);
}

/* The console splitter's instance has no device path. */
static void on_graphics(EFI_HANDLE handle, void *interface)
{
    const EFI_GRAPHICS_OUTPUT_PROTOCOL *graphics = interface;
    if (!uefi_protocol(handle, (EFI_GUID)DEVICE_PATH_PROTOCOL) || !graphics->Mode)
        return;
    mode = graphics->Mode;
    frame_buffer = mode->FrameBufferBase;
    if (!has_font)
        copy_font();
}

void screen_watch(void)
{
    notify_of_protocol((EFI_GUID)EFI_GRAPHICS_OUTPUT_PROTOCOL_GUID, on_graphics);
}

/* The driver may have been stopped since, and its description of the mode freed. */
static bool can_draw(void)
{
    if (!has_font || !frame_buffer || mode->FrameBufferBase != frame_buffer)
        return false;
    const EFI_GRAPHICS_OUTPUT_MODE_INFORMATION *info = mode->Info;
    return info->PixelFormat <= PixelBlueGreenRedReserved8BitPerColor &&
           info->HorizontalResolution <= info->PixelsPerScanLine &&
           (uint64_t)info->PixelsPerScanLine * info->VerticalResolution * sizeof(uint32_t) <=
               mode->FrameBufferSize;
}

static void draw(size_t row, size_t column, uint8_t character)
{
    const size_t pitch = mode->Info->PixelsPerScanLine;
    const uint8_t *glyph =
        glyphs[character >= FIRST_GLYPH && character <= LAST_GLYPH ? character - FIRST_GLYPH : 0];
    volatile uint32_t *corner = (uint32_t *)frame_buffer + row * GLYPH_HEIGHT * pitch + column * GLYPH_WIDTH;
    for (size_t y = 0; y < GLYPH_HEIGHT; y++)
        for (size_t x = 0; x < GLYPH_WIDTH; x++)
            corner[y * pitch + x] = glyph[y] >> x & 1 ? INK : 0;
}

/* Long lines are wrapped. */
void screen_show(struct bytes text)
{
    if (!can_draw())
        return;
    const size_t columns = mode->Info->HorizontalResolution / GLYPH_WIDTH,
                 rows = mode->Info->VerticalResolution / GLYPH_HEIGHT;
    for (size_t row = 0; row < rows && bytes_left(&text); row++) {
        for (size_t column = 0; column < columns; column++)
            draw(row, column,
                 bytes_left(&text) && *text.next != '\r' && *text.next != '\n' ? *text.next++ : ' ');
        text.next += bytes_left(&text) && *text.next == '\r';
        text.next += bytes_left(&text) && *text.next == '\n';
    }
}
