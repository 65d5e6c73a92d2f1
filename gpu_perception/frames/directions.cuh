// An image of all directions from a sensor, of ROWS by COLUMNS: the counterpart of directions.py.
#include "frames/sectors.cuh"

class Ray {
 public:
  float range;
  int row, column;

  DEVICE explicit Ray(float3 p) : range(sqrtf((p.x * p.x + p.y * p.y) + p.z * p.z)), column(sector_of(p.x, p.y, COLUMNS)) {
    row = clamp(int((p.z / fmaxf(range, 1e-10f) + 1) * (ROWS / 2)), 0, ROWS - 1);
  }
  DEVICE int pixel() const { return row * COLUMNS + column; }
};

DEVICE int wrapped(int column) { return (column + COLUMNS) % COLUMNS; }
