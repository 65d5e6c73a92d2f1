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

KERNEL sobel_edges(Image image, u8* edges, int l2, int threshold) {
  for_each_gradient(image, [&](int pixel, int gx, int gy) {
    const int strength = min(l2 ? __float2int_rn(sqrtf(gx * gx + gy * gy)) : (abs(gx) + abs(gy)) / 2, 255);
    edges[pixel] = threshold ? 255 * (strength > threshold) : strength;
  });
}

// `planes` takes all of gx, then all of gy.
KERNEL sobel_gradients(Image image, short* planes) {
  for_each_gradient(image, [&](int pixel, int gx, int gy) {
    planes[pixel] = gx;
    planes[image.width * image.height + pixel] = gy;
  });
}
