#include "exr_library.h"

#include <IexBaseExc.h>
#include <ImfAttribute.h>
#include <ImfChannelList.h>
#include <ImfFrameBuffer.h>
#include <ImfHeader.h>
#include <ImfIO.h>
#include <ImfInputFile.h>
#include <ImfTileDescription.h>
#include <ImfVersion.h>
#include <ImfXdr.h>
#include <cerrno>
#include <cstdlib>
#include <memory>
#include <new>

namespace {

class file_stream : public Imf::IStream {
  public:
    explicit file_stream(FILE *opened) : Imf::IStream("EXR"), file(opened) {
        file_stream::seekg(0);
    }
    bool read(char *bytes, int count) override {
        if (count < 0 || fread(bytes, 1, count, file) != static_cast<size_t>(count))
            throw Iex::InputExc("it ends early");
        return true;
    }
    uint64_t tellg() override {
        return ftello(file);
    }
    void seekg(uint64_t offset) override {
        if (fseeko(file, static_cast<off_t>(offset), SEEK_SET) != 0)
            throw Iex::InputExc("an offset is out of range");
    }

  private:
    FILE *file;
};

/* No exception may reach C. */
template <typename Step> bool attempt(char *cause, Step step) {
    try {
        step();
        return true;
    } catch (const std::exception &error) {
        snprintf(cause, EXR_CAUSE_BYTES, "%s", error.what());
        errno = dynamic_cast<const std::bad_alloc *>(&error) ? ENOMEM : errno;
        return false;
    }
}

/* The library allocates as much as an attribute claims. This takes the same path through the header
 * as it will, and stops at a claim that the file is too short for. */
void check_attribute_sizes(file_stream &stream, uint64_t file_bytes, int version) {
    stream.seekg(EXR_HEADER_OFFSET);
    for (;;) {
        char name[EXR_NAME_BYTES + 1] = "", type[EXR_NAME_BYTES + 1] = "";
        int bytes;
        Imf::Xdr::read<Imf::StreamIO>(stream, EXR_NAME_BYTES - 1, name);
        if (!*name)
            return;
        Imf::Xdr::read<Imf::StreamIO>(stream, EXR_NAME_BYTES - 1, type);
        Imf::Xdr::read<Imf::StreamIO>(stream, bytes);
        if (bytes < 0 || stream.tellg() + bytes > file_bytes)
            throw Iex::InputExc("it ends early");
        if (Imf::Attribute::knownType(type))
            std::unique_ptr<Imf::Attribute>(Imf::Attribute::newAttribute(type))
                ->readValueFrom(stream, bytes, version);
        else
            stream.seekg(stream.tellg() + bytes);
    }
}

exr_window window_of(const Imath::Box2i &box) {
    return {box.min.x, box.min.y, box.max.x, box.max.y};
}

void list_channels(const Imf::ChannelList &channels, exr_layout *layout) {
    size_t count = 0;
    for (auto each = channels.begin(); each != channels.end(); ++each)
        count++;
    layout->channels = static_cast<exr_channel *>(calloc(count + 1, sizeof(exr_channel)));
    if (!layout->channels)
        throw std::bad_alloc();
    for (auto each = channels.begin(); each != channels.end(); ++each) {
        exr_channel &channel = layout->channels[layout->channel_count++];
        snprintf(channel.name, sizeof channel.name, "%s", each.name());
        channel.type = static_cast<exr_type>(each.channel().type);
        channel.subsampled = each.channel().xSampling != 1 || each.channel().ySampling != 1;
    }
}

} // namespace

/* Reads the header alone: an Imf::InputFile would allocate for sizes that are not yet checked. */
bool exr_read_layout(FILE *file, uint64_t file_bytes, int version, exr_layout *layout,
                     char cause[EXR_CAUSE_BYTES]) {
    *layout = {};
    return attempt(cause, [&] {
        file_stream stream(file);
        Imf::Header header; /* the first one registers the known types */
        check_attribute_sizes(stream, file_bytes, version);
        stream.seekg(EXR_HEADER_OFFSET);
        header.readFrom(stream, version);
        header.sanityCheck(Imf::isTiled(version));
        layout->data = window_of(header.dataWindow());
        layout->display = window_of(header.displayWindow());
        if (Imf::isTiled(version)) {
            layout->tile_width = header.tileDescription().xSize;
            layout->tile_height = header.tileDescription().ySize;
        }
        list_channels(header.channels(), layout);
    });
}

bool exr_read_pixels(FILE *file, const exr_layout *layout, size_t count, exr_type type,
                     void *pixels, char cause[EXR_CAUSE_BYTES]) {
    return attempt(cause, [&] {
        file_stream stream(file);
        Imf::InputFile input(stream, 0);
        const exr_window &data = layout->data;
        const Imath::Box2i window({data.left, data.top}, {data.right, data.bottom});
        if (input.header().dataWindow() != window)
            throw Iex::InputExc("it changed while it was being read");
        const size_t sample_bytes = type == EXR_HALF ? 2 : 4, pixel_bytes = count * sample_bytes;
        Imf::FrameBuffer slices;
        for (size_t i = 0; i < count; i++)
            slices.insert(layout->channels[i].name,
                          Imf::Slice::Make(static_cast<Imf::PixelType>(type),
                                           static_cast<char *>(pixels) + i * sample_bytes, window,
                                           pixel_bytes, pixel_bytes * (window.size().x + 1)));
        input.setFrameBuffer(slices);
        input.readPixels(data.top, data.bottom);
    });
}
