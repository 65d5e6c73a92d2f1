// Euclidean clustering, in the order that the steps run.
#include "lidar/clustering/grid.cuh"
#include "lidar/clustering/link.cuh"
#include "lidar/clustering/crowded.cuh"
#include "lidar/clustering/whole/joining.cuh"
#include "lidar/clustering/number.cuh"
#include "lidar/clustering/describe.cuh"
#include "lidar/clustering/boxes.cuh"
