// Reads pixels from a message's own bytes, with OpenCV's fixed-point colour arithmetic.
// image.py has checked the sizes against the data.
#include "gpu/common.cuh"

enum Family { GREY, COLOUR, YUV422, YUV420, BAYER, PAIRS };

// See Encoding in encodings.py.
struct Image {
  const u8* data;
  i64 step;
  int width;
  int height;
  int family;
  int channels;
  int depth;
  int order;
  bool big_endian;
};

// Sample number `index` of a row, at full depth.
DEVICE int read_sample(const Image& image, int index, int row) {
  const u8* at = image.data + row * image.step;
  if (image.depth == 1) return at[index];
  return at[2 * index + image.big_endian] | at[2 * index + !image.big_endian] << 8;
}

DEVICE int read_8_bits(const Image& image, int index, int row) {
  const int sample = read_sample(image, index, row);
  return image.depth == 1 ? sample : (sample + 128) / 257;
}

// ITU-R BT.601 with limited range, in 20-bit fixed point.
DEVICE int3 yuv_to_rgb(int y, int u, int v) {
  const int luma = max(y - 16, 0) * 1220542 + (1 << 19);
  u -= 128;
  v -= 128;
  return make_int3(clamp((luma + 1673527 * v) >> 20, 0, 255),
                   clamp((luma - 852492 * v - 409993 * u) >> 20, 0, 255),
                   clamp((luma + 2116026 * u) >> 20, 0, 255));
}

// Bilinear. Border pixels repeat their inner neighbours.
DEVICE int3 demosaic(const Image& image, int x, int y) {
  x = clamp(x, 1, image.width - 2);
  y = clamp(y, 1, image.height - 2);
  const auto at = [&](int dx, int dy) { return read_8_bits(image, x + dx, y + dy); };
  const bool red_column = (x & 1) == (image.order & 1), red_row = (y & 1) == image.order >> 1;
  const int own = at(0, 0), across = at(-1, 0) + at(1, 0), down = at(0, -1) + at(0, 1);
  if (red_column != red_row) {
    const int beside = (across + 1) >> 1, above = (down + 1) >> 1;
    return red_row ? make_int3(beside, own, above) : make_int3(above, own, beside);
  }
  const int green = (across + down + 2) >> 2;
  const int opposite = (at(-1, -1) + at(1, -1) + at(-1, 1) + at(1, 1) + 2) >> 2;
  return red_row ? make_int3(own, green, opposite) : make_int3(opposite, green, own);
}

DEVICE int3 read_rgb(const Image& image, int x, int y) {
  const auto at = [&](int index, int row) { return read_8_bits(image, index, row); };
  const int order = image.order;
  switch (image.family) {
    case COLOUR: {
      const int pixel = x * image.channels;
      return make_int3(at(pixel + order, y), at(pixel + 1, y), at(pixel + 2 - order, y));
    }
    case YUV422: {
      const int u = 2 * (x & ~1) + 1 - order;
      return yuv_to_rgb(at(2 * x + order, y), at(u, y), at(u + 2, y));
    }
    case YUV420: {
      const int pair = x & ~1, chroma_row = image.height + y / 2;
      return yuv_to_rgb(at(x, y), at(pair + order, chroma_row), at(pair + 1 - order, chroma_row));
    }
    case BAYER: return demosaic(image, x, y);
    default: {
      const int grey = at(x, y);
      return make_int3(grey, grey, grey);
    }
  }
}

DEVICE int read_grey(const Image& image, int x, int y) {
  if (image.family == GREY) return read_8_bits(image, x, y);
  const int3 rgb = read_rgb(image, x, y);
  return (rgb.x * 9798 + rgb.y * 19235 + rgb.z * 3735 + (1 << 14)) >> 15;
}
