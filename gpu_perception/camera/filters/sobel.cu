// A block converts one tile and its rim to grey in shared memory, then differentiates it.
#include "frames/image.cuh"

constexpr int TILE_WIDTH = 128, TILE_HEIGHT = 16;

// Calls write(pixel, gx, gy) for every pixel of this block's tile.
template <class Write>
DEVICE void for_each_gradient(const Image& image, Write write) {
  __shared__ u8 grey[TILE_HEIGHT + 2][TILE_WIDTH + 2];
  const int tiles_across = divide_up(image.width, TILE_WIDTH);
  const int left = blockIdx.x % tiles_across * TILE_WIDTH, top = blockIdx.x / tiles_across * TILE_HEIGHT;

  for (int i : within_block((TILE_HEIGHT + 2) * (TILE_WIDTH + 2))) {
    const int row = i / (TILE_WIDTH + 2), column = i % (TILE_WIDTH + 2);
    const int x = left + column - 1, y = top + row - 1;
    if (x >= 0 && y >= 0 && x < image.width && y < image.height) grey[row][column] = read_grey(image, x, y);
  }
  __syncthreads();

  for (int i : within_block(TILE_HEIGHT * TILE_WIDTH)) {
    const int row = i / TILE_WIDTH, column = i % TILE_WIDTH;
    const int x = left + column, y = top + row;
    if (x >= image.width || y >= image.height) continue;
    int gx = 0, gy = 0;
    if (x > 0 && y > 0 && x < image.width - 1 && y < image.height - 1) {
      const auto at = [&](int dx, int dy) { return int(grey[row + 1 + dy][column + 1 + dx]); };
      gx = at(1, -1) + 2 * at(1, 0) + at(1, 1) - at(-1, -1) - 2 * at(-1, 0) - at(-1, 1);
      gy = at(-1, 1) + 2 * at(0, 1) + at(1, 1) - at(-1, -1) - 2 * at(0, -1) - at(1, -1);
    }
    write(y * image.width + x, gx, gy);
  }
}

// A block for each tile. Reads any image; writes the edge strength.
KERNEL sobel_edges(Image image, u8* edges, int l2, int threshold) {
  for_each_gradient(image, [&](int pixel, int gx, int gy) {
    const int strength = min(l2 ? __float2int_rn(sqrtf(gx * gx + gy * gy)) : (abs(gx) + abs(gy)) / 2, 255);
    edges[pixel] = threshold ? 255 * (strength > threshold) : strength;
  });
}

// A block for each tile. Reads any image; writes all of gx, then all of gy.
KERNEL sobel_gradients(Image image, short* planes) {
  for_each_gradient(image, [&](int pixel, int gx, int gy) {
    planes[pixel] = gx;
    planes[image.width * image.height + pixel] = gy;
  });
}

// The usual case, bound by memory: l1 without a threshold on mono8 whose rows are whole, aligned uint4s.
// A thread takes 16 × STRIP pixels, and works on two at a time in the halves of a 32-bit word.
constexpr int STRIP = 4;

// Pixels -1 to 4 around a word of four. columns[i] holds pixels i - 1 and i + 1.
struct Spread { u32 columns[4]; };

DEVICE Spread spread(u32 before, u32 word, u32 after) {
  const u32 even = word & 0x00ff00ff, odd = __byte_perm(word, 0, 0x4341);
  return {{__byte_perm(before, odd, 0x5453), even, odd, __byte_perm(even, after, 0x1412)}};
}

// (|gx| + |gy|) / 2 is the greater of the two diagonal differences |gx ± gy| / 2, which are whole numbers.
// A bias of 1024 keeps each half positive, and leaves the low bytes as they should be.
DEVICE u32 two_strengths(const u32* up, const u32* level, const u32* down) {
  constexpr u32 BIAS = 0x04000400;
  const u32 falling = BIAS + (level[2] + down[1] + down[2]) - (level[0] + up[1] + up[0]);
  const u32 rising = BIAS + (level[2] + up[1] + up[2]) - (level[0] + down[1] + down[0]);
  const u32 greatest = __vmaxu2(__vmaxu2(falling, rising), 2 * BIAS - __vminu2(falling, rising));
  return __vminu2(greatest, BIAS + 0x00ff00ff);
}

// Reads a grey image whose rows are aligned to 16 bytes; writes the l1 edge strength.
KERNEL sobel_edges_of_mono8(Image image, u8* edges) {
  const int across = image.width / 16, thread = blockIdx.x * THREADS + threadIdx.x;
  const int x = thread % across * 16, top = thread / across * STRIP;
  if (top >= image.height) return;
  const bool first = x == 0, last = x + 16 == image.width;

  Spread rows[STRIP + 2][4];
#pragma unroll
  for (int row = 0; row < STRIP + 2; ++row) {
    const u8* at = image.data + clamp(top + row - 1, 0, image.height - 1) * image.step + x;
    const uint4 own = *reinterpret_cast<const uint4*>(at);
    const u32* around = reinterpret_cast<const u32*>(at);
    const u32 words[] = {first ? 0 : around[-1], own.x, own.y, own.z, own.w, last ? 0 : around[4]};
#pragma unroll
    for (int i = 0; i < 4; ++i) rows[row][i] = spread(words[i], words[i + 1], words[i + 2]);
  }
#pragma unroll
  for (int row = 0; row < STRIP; ++row) {
    const int y = top + row;
    u32 words[4];
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      const u32 *up = rows[row][i].columns, *level = rows[row + 1][i].columns, *down = rows[row + 2][i].columns;
      words[i] = __byte_perm(two_strengths(up, level, down), two_strengths(up + 1, level + 1, down + 1), 0x6240);
    }
    uint4 result = make_uint4(words[0] & (first ? ~0xffu : ~0u), words[1], words[2], words[3] & ~0u >> 8 * last);
    if (y == 0 || y == image.height - 1) result = {};
    if (y < image.height) *reinterpret_cast<uint4*>(edges + y * image.width + x) = result;
  }
}
