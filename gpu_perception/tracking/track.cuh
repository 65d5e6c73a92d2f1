// What is kept of each track from frame to frame.
#include "gpu/common.cuh"

// From above, in the fixed frame.
struct LevelBox {
  double centre[2];
  double axis[2];  // a unit vector along its length
  double length;
  double width;
};

// A cluster's motion and remembered size: the counterpart of motion/history.py. All is 0 in a new track.
struct History {
  double born_at;
  double seen_at;
  LevelBox box;
  double velocity[2];
  double variance;
  double evidence_at;
  int belief;
  bool moving;
  bool started;
};

struct Track {
  double position[3];
  double size[3];
  double velocity[3];
  double cos;  // of the yaw
  double sin;
  double pp;  // the covariance of position and velocity, which is the same on every axis
  double pv;
  double vv;
  double label;
  double seen_at;
  double scale;  // its units in a metre
  int id;
  int hits;
  int misses;
  bool alive;
  double squared_reach;  // of a box: its candidates are nearer than this
  History history;
};

struct Sighting {
  double box[7];
  double label;
  double scale;
};
