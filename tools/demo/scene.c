#include "scene.h"

#include <stddef.h>

static const double TABLE_RADIUS = 1.3;
static const double TABLE_TOP = -0.45;
static const double TABLE_BOTTOM = -0.62;
static const double SQUARE_SIDE = 0.325;
static const vec3 TO_SUN = {0.48, -0.36, 0.8};

/* Colours are linear until the end of scene_trace. */
static const vec3 IVORY = {0.92, 0.88, 0.78};
static const vec3 SLATE = {0.10, 0.19, 0.28};
static const vec3 WOOD = {0.50, 0.20, 0.06};

typedef struct surface {
    double distance;
    vec3 point, normal, color;
    const ball *owner; /* NULL for the table */
} surface;

static double clamp_unit(double value) {
    return value < 0 ? 0 : value > 1 ? 1 : value;
}

static double hue_channel(double turns) {
    double wave = 0.5 + 0.5 * cos(2 * M_PI * turns);
    return 0.02 + 0.9 * wave * wave * wave;
}

static vec3 hue(double turns) {
    return (vec3){hue_channel(turns), hue_channel(turns - 1.0 / 3), hue_channel(turns - 2.0 / 3)};
}

scene scene_make(void) {
    scene world = {.balls = {{.center = {0, 0, TABLE_TOP + 0.56}, .radius = 0.56}}};
    for (int i = 1; i < SCENE_BALLS; i++) {
        double along = (i - 1.0) / (SCENE_BALLS - 1);
        double angle = 2 * M_PI * along;
        double radius = 0.24 - 0.11 * along;
        double reach = 0.98 - 0.42 * along * along;
        double height = TABLE_TOP + radius + 1.25 * along * along;
        world.balls[i] =
            (ball){{reach * cos(angle), reach * sin(angle), height}, radius, hue(along)};
    }
    return world;
}

static vec3 beach_ball_color(vec3 normal) {
    int panel = (int)floor(12 * (atan2(normal.y, normal.x) / (2 * M_PI) + 0.5));
    return panel % 2 || fabs(normal.z) > 0.96 ? IVORY : hue(panel / 12.0);
}

static vec3 table_top_color(vec3 point) {
    if (hypot(point.x, point.y) > 0.93 * TABLE_RADIUS)
        return WOOD;
    return (int)(floor(point.x / SQUARE_SIDE) + floor(point.y / SQUARE_SIDE)) % 2 ? SLATE : IVORY;
}

static void hit_table(vec3 origin, vec3 direction, surface *nearest) {
    double distance = (TABLE_TOP - origin.z) / direction.z;
    vec3 point = add(origin, scale(direction, distance));
    if (distance > 0 && point.x * point.x + point.y * point.y <= TABLE_RADIUS * TABLE_RADIUS) {
        *nearest = (surface){distance, point, {0, 0, 1}, table_top_color(point), NULL};
        return;
    }

    /* The rim is a circle when seen from above. */
    vec3 start = {origin.x, origin.y, 0};
    vec3 step = {direction.x, direction.y, 0};
    double along = -dot(start, step);
    double discriminant =
        along * along - dot(step, step) * (dot(start, start) - TABLE_RADIUS * TABLE_RADIUS);
    if (discriminant <= 0)
        return;
    distance = (along - sqrt(discriminant)) / dot(step, step);
    point = add(origin, scale(direction, distance));
    if (distance > 0 && point.z >= TABLE_BOTTOM && point.z <= TABLE_TOP)
        *nearest = (surface){distance, point, normalize((vec3){point.x, point.y, 0}), WOOD, NULL};
}

static void hit_ball(const ball *target, vec3 origin, vec3 direction, surface *nearest) {
    vec3 to_center = subtract(target->center, origin);
    double along = dot(to_center, direction);
    double discriminant =
        along * along - dot(to_center, to_center) + target->radius * target->radius;
    if (discriminant <= 0)
        return;
    double distance = along - sqrt(discriminant);
    if (distance <= 0 || distance >= nearest->distance)
        return;
    vec3 point = add(origin, scale(direction, distance));
    vec3 normal = normalize(subtract(point, target->center));
    *nearest = (surface){distance, point, normal, target->color, target};
}

/* The share of the sun that gets past a ball. The shadow's edge widens with distance. */
static double sun_past(const ball *blocker, vec3 to_center) {
    double along = dot(to_center, TO_SUN);
    if (along <= 0)
        return 1;
    double miss = sqrt(fabs(dot(to_center, to_center) - along * along)) - blocker->radius;
    return clamp_unit(0.5 + 5 * miss / along);
}

/* The share of the sky that a ball leaves in sight. */
static double sky_past(const ball *blocker, vec3 to_center, vec3 normal) {
    double covered = blocker->radius * blocker->radius / dot(to_center, to_center);
    return 1 - covered * clamp_unit(dot(normal, normalize(to_center)));
}

static double light_at(const scene *world, const surface *hit) {
    double sun = clamp_unit(dot(hit->normal, TO_SUN));
    double sky = 0.7 + 0.3 * hit->normal.z;
    for (const ball *other = world->balls; other < world->balls + SCENE_BALLS; other++) {
        if (other == hit->owner)
            continue;
        vec3 to_center = subtract(other->center, hit->point);
        sun *= sun_past(other, to_center);
        sky *= sky_past(other, to_center, hit->normal);
    }
    return 0.72 * sun + 0.36 * sky;
}

bool scene_trace(const scene *world, vec3 origin, vec3 direction, vec3 *color) {
    surface hit = {.distance = INFINITY};
    hit_table(origin, direction, &hit);
    for (int i = 0; i < SCENE_BALLS; i++)
        hit_ball(&world->balls[i], origin, direction, &hit);
    if (isinf(hit.distance))
        return false;

    vec3 paint = hit.owner == world->balls ? beach_ball_color(hit.normal) : hit.color;
    vec3 lit = scale(paint, light_at(world, &hit));
    *color = (vec3){sqrt(clamp_unit(lit.x)), sqrt(clamp_unit(lit.y)), sqrt(clamp_unit(lit.z))};
    return true;
}
