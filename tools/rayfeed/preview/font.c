#include "font.h"

#include <math.h>

enum { CAPITAL_HEIGHT = 12, LETTER_GAP = 3, CURVE_STEPS = 4, MAX_SEGMENTS = 64 };

/* A glyph is strokes with spaces between them, and a stroke is places: x and y as one digit each,
 * in base 17. Capitals reach from y = 0 down to the baseline at c, small letters start at 3, and
 * tails end at g. A place after ~ is the control point of a curve. */
/* clang-format off */
static const char *const GLYPHS[128] = {
    ['A'] = "0c509c 2888", ['B'] = "000c4c~8c89~864606 0040~7073~7646", ['C'] = "92~8050~0006~0c5c~8c9a",
    ['D'] = "000c3c~9c96~903000", ['E'] = "70000c7c 0666", ['F'] = "70000c 0666",
    ['G'] = "92~8050~0006~0c5c~9c9757", ['H'] = "000c 808c 0686", ['I'] = "202c 0040 0c4c",
    ['J'] = "5059~5c2c~0c0a", ['K'] = "000c 8007 358c", ['L'] = "000c7c", ['M'] = "0c005ca0ac",
    ['N'] = "0c008c80", ['O'] = "50~0006~0c5c~aca6~a050", ['P'] = "0c0040~8083~874707",
    ['Q'] = "50~0006~0c5c~aca6~a050 69ad", ['R'] = "0c0040~8083~864606 468c",
    ['S'] = "82~7040~0003~0546~8789~8c4c~1c0a", ['T'] = "0080 404c", ['U'] = "0008~0c4c~8c8880",
    ['V'] = "004c80", ['W'] = "003c609cc0", ['X'] = "008c 800c", ['Y'] = "004780 474c",
    ['Z'] = "00800c8c",
    ['a'] = "14~2333~63666c 6737~0709~0c3c~5c6a", ['b'] = "000c 05~1343~7377~7c4c~1c0a",
    ['c'] = "64~5343~0307~0c4c~5c6b", ['d'] = "707c 75~6333~0307~0c3c~6c7a",
    ['e'] = "0777~7343~0307~0c4c~6c7b", ['f'] = "50~20232c 0353",
    ['g'] = "737c~7g3g~2g1f 75~6333~0307~0c3c~6c7a", ['h'] = "000c 05~2343~63666c",
    ['i'] = "030c 0000", ['j'] = "232d~2g0g 2020", ['k'] = "000c 6309 276c", ['l'] = "000a~0c2c",
    ['m'] = "030c 05~1333~53565c 55~6383~a3a6ac", ['n'] = "030c 05~2343~63666c",
    ['o'] = "43~0307~0c4c~7c77~7343", ['p'] = "030g 05~1343~7377~7c4c~1c0a",
    ['q'] = "737g 75~6333~0307~0c3c~6c7a", ['r'] = "030c 06~1343",
    ['s'] = "64~5333~0305~0737~686a~6c3c~1c0b", ['t'] = "202a~2c5c 0353",
    ['u'] = "0309~0c2c~4c6a 636c", ['v'] = "033c63", ['w'] = "032c538ca3", ['x'] = "036c 630c",
    ['y'] = "033c 632f~2g0g", ['z'] = "03630c6c",
    ['0'] = "40~0006~0c4c~7c76~7040", ['1'] = "02303c", ['2'] = "02~1040~7073~75570c7c",
    ['3'] = "01~2040~7073~7636~7679~7c3c~1c0b", ['4'] = "6c600989",
    ['5'] = "701005~2444~7478~7c3c~1c0b", ['6'] = "60~0007~0c4c~7c78~7545~1508", ['7'] = "00702c",
    ['8'] = "46~0603~0040~7073~7646~0609~0c4c~7c79~7646", ['9'] = "1c~7c75~7030~0004~0737~6774",
    [' '] = "", ['.'] = "0b0c", [','] = "1b0e", [':'] = "0405 0b0c", ['-'] = "0757",
    ['+'] = "0686 424a", ['_'] = "0e7e", ['/'] = "500d", ['('] = "30~0307~0b3e",
    [')'] = "00~3337~3b0e", ['?'] = "02~1030~6063~6536 3638 3c3c",
};
/* clang-format on */

typedef struct outline {
    segment segments[MAX_SEGMENTS];
    size_t count;
    point pen;
} outline;

static int digit_value(char digit) {
    return digit <= '9' ? digit - '0' : digit - 'a' + 10;
}

static point take_place(const char **glyph) {
    const point place = {digit_value((*glyph)[0]), digit_value((*glyph)[1])};
    *glyph += 2;
    return place;
}

static void line_to(outline *shape, point end) {
    shape->segments[shape->count++] = (segment){shape->pen, end};
    shape->pen = end;
}

static point between(point from, point to, double share) {
    return (point){from.x + (to.x - from.x) * share, from.y + (to.y - from.y) * share};
}

static void curve_to(outline *shape, point control, point end) {
    const point start = shape->pen;
    for (int step = 1; step <= CURVE_STEPS; step++) {
        const double share = (double)step / CURVE_STEPS;
        line_to(shape,
                between(between(start, control, share), between(control, end, share), share));
    }
}

static outline outline_of(unsigned char character) {
    const char *glyph = character < 128 && GLYPHS[character] ? GLYPHS[character] : GLYPHS['?'];
    outline shape = {0};
    if (*glyph)
        shape.pen = take_place(&glyph);
    while (*glyph) {
        if (*glyph == ' ') {
            glyph++;
            shape.pen = take_place(&glyph);
        } else if (*glyph == '~') {
            glyph++;
            const point control = take_place(&glyph);
            curve_to(&shape, control, take_place(&glyph));
        } else {
            line_to(&shape, take_place(&glyph));
        }
    }
    return shape;
}

/* Returns the glyph's width, in pixels. */
static double place_outline(outline *shape, point corner, double unit) {
    double width = shape->count ? 0 : LETTER_GAP * unit;
    for (segment *line = shape->segments; line < shape->segments + shape->count; line++) {
        width = fmax(width, unit * fmax(line->from.x, line->to.x));
        *line = (segment){{corner.x + unit * line->from.x, corner.y + unit * line->from.y},
                          {corner.x + unit * line->to.x, corner.y + unit * line->to.y}};
    }
    return width;
}

double font_draw(canvas target, point start, double size, rgb color, const char *text) {
    const double unit = size / CAPITAL_HEIGHT;
    double x = start.x;
    for (const unsigned char *byte = (const unsigned char *)text; *byte; byte++) {
        if ((*byte & 0xc0) == 0x80) /* the rest of a UTF-8 character */
            continue;
        outline shape = outline_of(*byte);
        /* Stems are sharpest in the middle of a pixel. */
        const point corner = {round(x) + 0.5, round(start.y) - 0.5 - size};
        x = round(x) + place_outline(&shape, corner, unit) + LETTER_GAP * unit + 0.3;
        canvas_stroke(target, shape.segments, shape.count, 1.3 * unit, color, 1);
    }
    return x;
}

double font_width(double size, const char *text) {
    return font_draw((canvas){0}, (point){0}, size, (rgb){0}, text);
}
