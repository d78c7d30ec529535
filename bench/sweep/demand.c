#include "sweep/demand.h"

#include "store_access.h"

#include <math.h>

jpeg_part jpeg_part_of(const rf_store *store) {
    const rf_store_info info = store_info(store);
    double pixels = 0, bytes = 0, all_bytes = 0;
    for (uint32_t i = 0; i < info.image_count; i++) {
        const rf_image image = store_image(store, i);
        all_bytes += (double)image.stored_bytes;
        if (image.codec == RF_CODEC_JPEG) {
            pixels += (double)image.camera.width * image.camera.height;
            bytes += (double)image.stored_bytes;
        }
    }
    if (pixels == 0)
        return (jpeg_part){0};
    return (jpeg_part){pixels / (double)info.pixel_count, bytes / all_bytes, bytes / pixels};
}

bool has_window(const row *result) {
    return result->plan.device_window_bytes || result->plan.host_window_bytes;
}

demand demand_of(const settings *asked, const jpeg_part *jpeg, const row *result) {
    const rf_plan *plan = &result->plan;
    const rf_stream_stats *stats = &result->stats;
    demand ray = {.read_bytes = result->rate.read_bytes_per_ray,
                  .reads = result->rate.reads_per_ray};
    /* The plan's figures are means over an epoch, and do not hold for a part of one. */
    const double epoch_rays = asked->begin == 0 && asked->end == 1 ? (double)plan->epoch_rays : NAN;

    /* A window reads its tiles in bursts, which sampled stretches may miss. */
    const double planned_bytes = (double)plan->epoch_read_bytes / epoch_rays;
    if (!asked->whole && has_window(result) && !plan->reads_once &&
        planned_bytes > ray.read_bytes) {
        ray.read_bytes = planned_bytes;
        ray.reads = planned_bytes * (double)stats->read_count / (double)stats->read_bytes;
    }
    if (plan->resident && !(ray.reads > 0))
        return ray;

    /* Aligning a direct read adds one block on average, which is not decoded or uploaded. */
    const double tile_bytes = ray.read_bytes - ray.reads * stats->block_bytes;
    ray.zstd_bytes = (1 - jpeg->byte_share) * tile_bytes;
    if (!plan->epoch_decoded_pixels) {
        ray.upload_bytes = plan->record_bytes;
        return ray;
    }
    ray.decoded_pixels = (double)plan->epoch_decoded_pixels / epoch_rays;
    /* A JPEG tile that does not stay on the device is uploaded each time that it is decoded. */
    ray.upload_bytes = (1 - jpeg->pixel_share) * plan->record_bytes +
                       (plan->device_window_bytes ? jpeg->byte_share * tile_bytes
                                                  : jpeg->bytes_per_pixel * ray.decoded_pixels);
    return ray;
}
