// From a camera's own axes to its pixels: the counterpart of lens.py.
#include "gpu/common.cuh"

struct Lens {
  float focal[2];
  float centre[2];
  float size[2];
  float cell;
  float is_fisheye;
  float widest;
  float k1;
  float k2;
  float p1;
  float p2;
  float k3;
  float k4;
  float k5;
  float k6;
};

struct Pixel {
  float u;
  float v;
  float depth;
  bool seen;
};

DEVICE float radial_factor(const Lens& lens, float squared) {
  if (lens.is_fisheye) return 1 + squared * (lens.k1 + squared * (lens.k2 + squared * (lens.k3 + squared * lens.k4)));
  const float above = 1 + squared * (lens.k1 + squared * (lens.k2 + squared * lens.k3));
  return above / (1 + squared * (lens.k4 + squared * (lens.k5 + squared * lens.k6)));
}

DEVICE Pixel project(const Lens& lens, float3 p) {
  float x = p.x / p.z, y = p.y / p.z, depth = p.z;
  if (lens.is_fisheye) {
    const float off_axis = sqrtf(p.x * p.x + p.y * p.y), scale = atan2f(off_axis, p.z) / fmaxf(off_axis, 1e-9f);
    x = p.x * scale, y = p.y * scale, depth = sqrtf(off_axis * off_axis + p.z * p.z);
  }
  const float squared = x * x + y * y, radial = radial_factor(lens, squared);
  const float u = (x * radial + (2 * lens.p1 * x * y + lens.p2 * (squared + 2 * x * x))) * lens.focal[0] + lens.centre[0];
  const float v = (y * radial + (2 * lens.p2 * x * y + lens.p1 * (squared + 2 * y * y))) * lens.focal[1] + lens.centre[1];
  const bool in_front = depth > NEAREST && squared <= lens.widest * lens.widest;
  return {u, v, depth, in_front && u >= 0 && u < lens.size[0] && v >= 0 && v < lens.size[1]};
}

// Of a box along the axis `up`. A fisheye stretches what is near its rim along that rim.
DEVICE float height_at_a_metre(const Lens& lens, const float* box, int up) {
  const float height = (box[2 + up] - box[up]) / lens.focal[up];
  if (!lens.is_fisheye) return height;
  const auto square = [&](int axis) {
    const float angle = ((box[axis] + box[2 + axis]) / 2 - lens.centre[axis]) / lens.focal[axis];
    return angle * angle + 1e-9f;
  };
  const float along = square(up), across = square(1 - up), angle = sqrtf(along + across);
  return height * (along + across * sinf(angle) / angle) / (along + across);
}
