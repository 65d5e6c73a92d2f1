// From the camera's bytes to the network's input in one pass: convert, turn, crop, resize, pad and scale.
#include "camera/detection/job.cuh"

// The two source pixels that a resized one blends, and their weights in 2048ths.
struct Blend {
  int first;
  int second;
  int first_weight;
  int second_weight;
};

// Where a resized pixel's centre lies. Dividing whole numbers that fit a float rounds as OpenCV's double does.
DEVICE float source_position(int target, int target_size, int source_size) {
  const i64 numerator = i64(2 * target + 1) * source_size - target_size;
  if (numerator < 1 << 24) return float(int(numerator)) / float(2 * target_size);
  return (target + 0.5) * (1 / (double(target_size) / source_size)) - 0.5;
}

// Bilinear on pixel centres, rounded as cv2.resize rounds, so that the network sees the same bytes.
DEVICE Blend blend(int target, int target_size, int source_size) {
  const float at = source_position(target, target_size, source_size);
  const int first = floorf(at);
  const float share = at - first;
  return {clamp(first, 0, source_size - 1), clamp(first + 1, 0, source_size - 1),
          __float2int_rn((1 - share) * 2048), __float2int_rn(share * 2048)};
}

// A pixel of the window.
DEVICE int3 read_upright(const Job& job, int x, int y) {
  const Image& image = job.image;
  const int u = job.window.left + x, v = job.window.top + y, right = image.width - 1, bottom = image.height - 1;
  const int2 at = job.rotation == 0     ? make_int2(u, v)
                  : job.rotation == 90  ? make_int2(v, bottom - u)
                  : job.rotation == 180 ? make_int2(right - u, bottom - v)
                                        : make_int2(right - v, u);
  return read_rgb(image, at.x, at.y);
}

// One row's part of a resized pixel, in quarters of a grey level.
DEVICE int3 weigh_row(const Job& job, const Blend& across, int y, int weight) {
  const int3 a = read_upright(job, across.first, y), b = read_upright(job, across.second, y);
  const auto mix = [&](int a, int b) {
    return weight * ((a * across.first_weight + b * across.second_weight) >> 4) >> 16;
  };
  return make_int3(mix(a.x, b.x), mix(a.y, b.y), mix(a.z, b.z));
}

// Reads the image; writes the network's input.
KERNEL letterbox(const Job& __restrict__ job, Counters& counters) {
  const Letterbox box = job.letterbox;
  const int pixels = job.input_width * job.input_height;
  for (int pixel : each_thread(pixels)) {
    const int x = pixel % job.input_width - box.left, y = pixel / job.input_width - box.top;
    int3 rgb = make_int3(box.padding, box.padding, box.padding);
    if (x >= 0 && y >= 0 && x < box.width && y < box.height) {
      const Blend across = blend(x, box.width, job.window.width), down = blend(y, box.height, job.window.height);
      const int3 upper = weigh_row(job, across, down.first, down.first_weight);
      const int3 lower = weigh_row(job, across, down.second, down.second_weight);
      rgb = make_int3((upper.x + lower.x + 2) >> 2, (upper.y + lower.y + 2) >> 2, (upper.z + lower.z + 2) >> 2);
    }
    job.input[pixel] = rgb.x / 255.f;
    job.input[pixels + pixel] = rgb.y / 255.f;
    job.input[2 * pixels + pixel] = rgb.z / 255.f;
  }
}
