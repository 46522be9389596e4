// Stands in for the shading of one frame. It keeps the whole GPU busy with arithmetic for `steps` iterations.
#version 450

layout(local_size_x = 256) in;
layout(push_constant) uniform Work { uint steps; };
layout(binding = 0) writeonly buffer Image { float pixels[]; };

void main() {
  float shade = float(gl_GlobalInvocationID.x);
  for (uint step = 0; step < steps; ++step) shade = sin(shade) + 1.0;
  pixels[gl_GlobalInvocationID.x] = shade;
}
