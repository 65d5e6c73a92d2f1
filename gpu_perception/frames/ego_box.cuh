// The box around the robot's own body: see ego_box.py.
#include "gpu/common.cuh"

struct EgoBox {
  bool exists;
  float bounds[6];
};

DEVICE bool contains(const EgoBox& box, float3 p) {
  const float *low = box.bounds, *high = box.bounds + 3;
  return box.exists && p.x >= low[0] && p.y >= low[1] && p.z >= low[2] && p.x <= high[0] && p.y <= high[1] && p.z <= high[2];
}
