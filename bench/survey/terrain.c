#include "terrain.h"

#include "alloc.h"
#include "cli.h"
#include "noise.h"

/* One layer of noise. Each is turned and shifted by its own amount, so their sum never repeats. */
typedef struct octave {
    double cell_metres, amplitude;
} octave;

/* Their slopes add up to less than 3 * 0.25, the cotangent of TERRAIN_MAX_RAY_DEGREES. */
static const octave RELIEF[] = {{170, 17}, {61, 5.2}, {23, 1.4}};
static const octave COVER[] = {{90, 0.3}, {31, 0.3}, {11, 0.22}, {4.3, 0.13}};
static const octave BRIGHTNESS[] = {{9, 0.16}, {3.7, 0.2}};
static const octave WARMTH[] = {{47, 0.08}, {6.1, 0.1}};

/* The layers that each pixel looks up. The first decides how well a store compresses. Both hold
 * more detail than a small model can, and so decide the PSNR that it reaches. */
static const struct {
    double cell_px;
    float cover, color[3];
} GRAIN[] = {
    {1.7, 0.02F, {35, 34, 30}},
    {14, 0.14F, {38, 42, 32}},
};

/* What grows where, from a cover of -1 to 1. Stops that lie close together make an edge. */
static const struct {
    float cover, color[3];
} LAND_COLORS[] = {
    {-1.00F, {52, 82, 104}}, {-0.47F, {70, 104, 112}}, {-0.41F, {160, 150, 120}},
    {-0.33F, {72, 100, 62}}, {-0.14F, {62, 92, 56}},   {-0.07F, {108, 138, 76}},
    {0.08F, {134, 146, 82}}, {0.15F, {176, 160, 104}}, {0.27F, {160, 132, 92}},
    {0.34F, {122, 94, 72}},  {0.46F, {138, 130, 122}}, {1.00F, {188, 184, 178}},
};

enum { MAX_OCTAVES = 4, PALETTE_SIZE = 1024, STEPS_PER_PIXEL = 64 };

/* A sum of octaves, each with its map from metres to cells. */
typedef struct field {
    size_t count;
    struct {
        double cosine, sine, shift_x, shift_y, amplitude;
    } octaves[MAX_OCTAVES];
} field;

/* The map from steps on the ground to table coordinates, in arithmetic that wraps. */
typedef struct grain_map {
    uint32_t cosine, sine, shift_u, shift_v;
} grain_map;

struct terrain {
    field relief, cover, brightness, warmth;
    grain_map grain[CLI_COUNT(GRAIN)];
    float steps_per_metre;
    float palette[PALETTE_SIZE][3];
    noise_table noise, grain_noise;
};

static field place_field(const octave *octaves, size_t count, uint64_t *random) {
    field placed = {.count = count};
    for (size_t i = 0; i < count; i++) {
        double angle = random_between(random, 0, 2 * M_PI);
        placed.octaves[i].cosine = cos(angle) / octaves[i].cell_metres;
        placed.octaves[i].sine = sin(angle) / octaves[i].cell_metres;
        placed.octaves[i].shift_x = random_between(random, 0, NOISE_SIDE);
        placed.octaves[i].shift_y = random_between(random, 0, NOISE_SIDE);
        placed.octaves[i].amplitude = octaves[i].amplitude;
    }
    return placed;
}

static grain_map place_grain(double cell_px, uint64_t *random) {
    double angle = random_between(random, 0, 2 * M_PI);
    double per_step = (1 << NOISE_FRACTION_BITS) / (cell_px * STEPS_PER_PIXEL);
    uint64_t shift = random_bits(random);
    return (grain_map){(uint32_t)lround(per_step * cos(angle)),
                       (uint32_t)lround(per_step * sin(angle)), (uint32_t)shift,
                       (uint32_t)(shift >> 32)};
}

static void fill_palette(float palette[PALETTE_SIZE][3]) {
    size_t stop = 0;
    for (int entry = 0; entry < PALETTE_SIZE; entry++) {
        float cover = 2.0F * (float)entry / PALETTE_SIZE - 1;
        while (cover > LAND_COLORS[stop + 1].cover)
            stop++;
        const float *from = LAND_COLORS[stop].color;
        const float *to = LAND_COLORS[stop + 1].color;
        float share = (cover - LAND_COLORS[stop].cover) /
                      (LAND_COLORS[stop + 1].cover - LAND_COLORS[stop].cover);
        for (int channel = 0; channel < 3; channel++)
            palette[entry][channel] = from[channel] + share * (to[channel] - from[channel]);
    }
}

terrain *terrain_make(uint64_t seed, double pixel_metres) {
    terrain *land = allocate(1, sizeof *land);
    uint64_t random = seed;
    land->relief = place_field(RELIEF, CLI_COUNT(RELIEF), &random);
    land->cover = place_field(COVER, CLI_COUNT(COVER), &random);
    land->brightness = place_field(BRIGHTNESS, CLI_COUNT(BRIGHTNESS), &random);
    land->warmth = place_field(WARMTH, CLI_COUNT(WARMTH), &random);
    for (size_t i = 0; i < CLI_COUNT(GRAIN); i++)
        land->grain[i] = place_grain(GRAIN[i].cell_px, &random);
    land->steps_per_metre = (float)(STEPS_PER_PIXEL / pixel_metres);
    fill_palette(land->palette);
    noise_fill(&land->noise, &random);
    noise_fill(&land->grain_noise, &random);
    noise_mix_enlarged(&land->grain_noise, &land->noise);
    return land;
}

static double field_at(const terrain *land, const field *sum, double x, double y) {
    double value = 0;
    for (size_t i = 0; i < sum->count; i++) {
        double cosine = sum->octaves[i].cosine;
        double sine = sum->octaves[i].sine;
        value += sum->octaves[i].amplitude *
                 noise_smooth(&land->noise, cosine * x - sine * y + sum->octaves[i].shift_x,
                              sine * x + cosine * y + sum->octaves[i].shift_y);
    }
    return value;
}

double terrain_height(const terrain *land, double x, double y) {
    return field_at(land, &land->relief, x, y);
}

/* Fixed-point iteration on the height, which converges as the ray is steeper than any slope. */
vec3 terrain_intersect(const terrain *land, vec3 origin, vec3 direction, double height_guess) {
    static const double TOLERANCE_METRES = 1e-3;
    vec3 per_metre_up = scale(direction, 1 / direction.z);
    for (double height = height_guess;;) {
        vec3 point = add(origin, scale(per_metre_up, height - origin.z));
        height = terrain_height(land, point.x, point.y);
        if (fabs(height - point.z) < TOLERANCE_METRES)
            return point;
    }
}

ground terrain_ground(const terrain *land, vec3 point) {
    /* A slope that faces the sun falls away towards it. */
    double fall = point.z - terrain_height(land, point.x + 0.8, point.y + 0.6);
    double light = 1 + 0.6 * fall + field_at(land, &land->brightness, point.x, point.y);
    double warmth = field_at(land, &land->warmth, point.x, point.y);
    return (ground){
        .x = (float)point.x,
        .y = (float)point.y,
        .cover = (float)field_at(land, &land->cover, point.x, point.y),
        .light = {(float)(light * (1 + warmth)), (float)light, (float)(light * (1 - warmth))},
    };
}

uint8_t terrain_kind_of_cover(float cover) {
    uint8_t kind = 0;
    for (size_t stop = 1; stop < CLI_COUNT(LAND_COLORS); stop++)
        kind += cover > LAND_COLORS[stop].cover;
    return kind;
}

static int clamp(int value, int max) {
    int positive = value < 0 ? 0 : value;
    return positive > max ? max : positive;
}

/* What the grain adds to a run of spots. */
typedef struct detail {
    float cover[NOISE_RUN], color[3][NOISE_RUN];
} detail;

static detail sum_grain(const terrain *land, const ground *spots, uint32_t count) {
    uint32_t x[NOISE_RUN] = {0};
    uint32_t y[NOISE_RUN] = {0};
    for (size_t i = 0; i < count; i++) {
        x[i] = (uint32_t)(int32_t)(spots[i].x * land->steps_per_metre);
        y[i] = (uint32_t)(int32_t)(spots[i].y * land->steps_per_metre);
    }
    detail sum = {0};
    for (size_t layer = 0; layer < CLI_COUNT(GRAIN); layer++) {
        const grain_map *map = &land->grain[layer];
        uint32_t u[NOISE_RUN];
        uint32_t v[NOISE_RUN];
        float grain[NOISE_RUN];
        for (int i = 0; i < NOISE_RUN; i++) {
            u[i] = map->cosine * x[i] - map->sine * y[i] + map->shift_u;
            v[i] = map->sine * x[i] + map->cosine * y[i] + map->shift_v;
        }
        noise_linear(&land->grain_noise, u, v, grain);
        for (int i = 0; i < NOISE_RUN; i++) {
            sum.cover[i] += grain[i] * GRAIN[layer].cover;
            for (int channel = 0; channel < 3; channel++)
                sum.color[channel][i] += grain[i] * GRAIN[layer].color[channel];
        }
    }
    return sum;
}

static void paint_run(const terrain *land, const ground *spots, uint32_t count, uint8_t *rgb) {
    const detail fine = sum_grain(land, spots, count);
    float values[3 * NOISE_RUN];
    for (size_t i = 0; i < count; i++) {
        float entry = (spots[i].cover + fine.cover[i] + 1) * (0.5F * PALETTE_SIZE);
        const float *base = land->palette[clamp((int)entry, PALETTE_SIZE - 1)];
        for (int channel = 0; channel < 3; channel++)
            values[3 * i + channel] =
                base[channel] * spots[i].light[channel] + fine.color[channel][i];
    }
    for (size_t i = 0; i < 3 * (size_t)count; i++)
        rgb[i] = (uint8_t)clamp((int)values[i], UINT8_MAX);
}

void terrain_paint(const terrain *land, const ground *spots, uint32_t count, uint8_t *rgb) {
    for (uint32_t first = 0; first < count; first += NOISE_RUN)
        paint_run(land, spots + first, count - first < NOISE_RUN ? count - first : NOISE_RUN,
                  rgb + 3 * (size_t)first);
}
