// Sends every sample through a table, except one channel (alpha or chroma) and the chroma plane.
#include "frames/image.cuh"

template <class Sample>
DEVICE void look_up(const Image& image, int rows, const Sample* table, int kept_channel, Sample* result) {
  const int row_length = image.width * image.channels;
  for (int i : each_thread(rows * row_length)) {
    const int row = i / row_length, index = i - row * row_length;
    const int sample = read_sample(image, index, row);
    const bool kept = row >= image.height || (kept_channel >= 0 && index % image.channels == kept_channel);
    result[i] = kept ? sample : table[sample];
  }
}

// Reads 8-bit samples; writes each one's entry of the table.
KERNEL look_up_8(Image image, int rows, const u8* table, int kept_channel, u8* result) {
  look_up(image, rows, table, kept_channel, result);
}

// The same for 16 bits.
KERNEL look_up_16(Image image, int rows, const u16* table, int kept_channel, u16* result) {
  look_up(image, rows, table, kept_channel, result);
}
