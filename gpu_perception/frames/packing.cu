// Packs output clouds. A thread writes one word, not one point, so that a warp writes whole lines.
#include "frames/cloud.cuh"

struct Sources {
  Column columns[11];
  bool is_float[11];  // or else a label
  int column_count;
  int colour;  // the column that is the colour,
  int key;     // and the one that chooses it
  const u32* palette;
  u32 palette_size;
  u32 no_colour;
};

// Reads the columns; writes each point as one word from each.
KERNEL pack_points(Sources given, int count, u32* table) {
  __shared__ Sources sources;  // a parameter cannot be indexed without a copy for each thread
  if (threadIdx.x == 0) sources = given;
  __syncthreads();
  const int width = sources.column_count;
  for (int i : each_thread(count * width)) {
    const int point = i / width, column = i % width;
    u32 word;
    if (sources.is_float[column]) {
      word = __float_as_int(read_float(sources.columns[column], point));
    } else if (column != sources.colour) {
      word = read_label(sources.columns[column], point);
    } else {
      const u32 key = read_label(sources.columns[sources.key], point);
      word = key == ~0u ? sources.no_colour : sources.palette[key % sources.palette_size];
    }
    table[i] = word;
  }
}

// Reads the chosen points; writes each one's own bytes, padded to whole words, and then its label.
KERNEL select_points(Column points, int point_size, const i64* chosen, int count, const u32* labels, u32* table) {
  const int width = divide_up(point_size, 4) + 1;
  for (i64 i = blockIdx.x * THREADS + threadIdx.x; i < i64(count) * width; i += gridDim.x * THREADS) {
    const int point = chosen[i / width], offset = 4 * (i % width);
    if (offset < point_size)
      table[i] = read_bytes(locate(points, point) + offset, min(point_size - offset, 4), false);
    else
      table[i] = read_bytes(reinterpret_cast<const u8*>(labels + point), 4, points.big_endian);
  }
}

struct Sample {
  Column columns[4];
  int item_sizes[4];
  int column_count;
  int point_count;
  u64* words;  // a row of the points' indices, and then one for each column
};

// Reads the chosen points; writes each of their values into a word of its own, little-endian.
KERNEL sample_points(Sample sample) {
  for (int i : each_thread(sample.point_count)) {
    const int point = sample.words[i];
#pragma unroll
    for (int row = 0; row < 4; ++row) {
      const Column column = sample.columns[row];
      if (row < sample.column_count)
        sample.words[(row + 1) * sample.point_count + i] =
            read_bytes(locate(column, point), sample.item_sizes[row], column.big_endian);
    }
  }
}
