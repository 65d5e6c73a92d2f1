// Geometric ground segmentation. __init__.py describes the method, and constants.py defines the constants.
#include "lidar/segmentation/ground/cells.cuh"
#include "lidar/segmentation/ground/plane.cuh"
#include "lidar/segmentation/ground/surface.cuh"
#include "lidar/segmentation/ground/labels.cuh"
