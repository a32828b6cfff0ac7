"""The op families of the nvgpu dialect."""
