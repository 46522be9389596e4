// The width of an attention head in a KV cache. The kernels of every back end support this one width. It is a macro so
// that C++, CUDA and GLSL can all include this file.
#pragma once

#define PINNA_KV_HEAD_SIZE 64
