/* COLMAP's .txt files. People edit them and scripts write them, so the layout is taken loosely. */
#include "colmap.h"

#include "text_file.h"

#include <string.h>

static uint32_t read_id(text_file *text, const char *what) {
    return (uint32_t)text_integer(text, what, UINT32_MAX);
}

static void read_numbers(text_file *text, const char *what, double *numbers, size_t count) {
    for (size_t i = 0; i < count; i++)
        numbers[i] = text_number(text, what);
}

static size_t count_fields(const char *line) {
    size_t count = 0;
    for (; *line; count++) {
        line += strcspn(line, " \t");
        line += strspn(line, " \t");
    }
    return count;
}

static bool read_cameras(colmap_model *model, const char *path) {
    text_file text = text_open(model->set, path);
    while (text_next_line(&text)) {
        colmap_camera camera = {.id = read_id(&text, "CAMERA_ID")};
        const char *lens_name = text_word(&text, "MODEL");
        camera.lens = colmap_lens_by_name(lens_name);
        if (!camera.lens) {
            text_fail(&text, "the lens model \"%.40s\" is unknown; run `colmap image_undistorter`",
                      lens_name);
            break;
        }
        camera.width = text_integer(&text, "WIDTH", UINT32_MAX);
        camera.height = text_integer(&text, "HEIGHT", UINT32_MAX);
        if (count_fields(text.rest) != camera.lens->parameter_count)
            text_fail(&text, "%s takes %zu parameters, not %zu; correct the line",
                      camera.lens->name, camera.lens->parameter_count, count_fields(text.rest));
        read_numbers(&text, "a parameter", camera.parameters, camera.lens->parameter_count);
        colmap_add_camera(model, &camera);
    }
    return text_close(&text);
}

/* Each image should be followed by a line of keypoints, but editors drop and add blank lines, so
 * that line is known by its content: triples of numbers. An image's line that has lost its name
 * looks like three triples, which therefore count only directly after an image. */
static bool holds_keypoints(const char *line, bool directly_after_image) {
    size_t fields = count_fields(line);
    return line[strspn(line, "0123456789+-.eE \t")] == '\0' && fields % 3 == 0 &&
           (fields != 9 || directly_after_image);
}

static bool read_images(colmap_model *model, const char *path) {
    text_file text = text_open(model->set, path);
    size_t image_line = 0; /* of an image whose keypoints may still come */
    while (text_next_line(&text)) {
        if (image_line && holds_keypoints(text.rest, text.line_number == image_line + 1)) {
            image_line = 0;
            continue;
        }
        image_line = text.line_number;
        colmap_image image = {.id = read_id(&text, "IMAGE_ID")};
        read_numbers(&text, "a part of the quaternion", image.rotation, 4);
        read_numbers(&text, "a part of the translation", image.translation, 3);
        image.camera_id = read_id(&text, "CAMERA_ID");
        if (!*text.rest)
            text_fail(&text, "the line ends before NAME; complete it");
        text.failed = text.failed || !colmap_add_image(model, path, image, text.rest);
    }
    return text_close(&text);
}

static bool read_points(colmap_model *model, const char *path) {
    text_file text = text_open(model->set, path);
    while (text_next_line(&text)) {
        uint64_t id = text_integer(&text, "POINT3D_ID", UINT64_MAX);
        double position[3];
        uint8_t color[3];
        read_numbers(&text, "a coordinate", position, 3);
        for (size_t i = 0; i < 3; i++)
            color[i] = (uint8_t)text_integer(&text, "a colour", UINT8_MAX);
        text_number(&text, "ERROR");
        text.failed = text.failed || !colmap_add_point(model, path, id, position, color);
        while (!text.failed && *text.rest) {
            colmap_add_sighting(model, read_id(&text, "IMAGE_ID"));
            text_word(&text, "POINT2D_IDX");
        }
    }
    return text_close(&text);
}

const colmap_encoding colmap_text = {"cameras.txt", "images.txt", "points3D.txt",
                                     read_cameras,  read_images,  read_points};
