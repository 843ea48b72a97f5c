id: advdefense_uncloak
label: Uncloak
category: '[Adversarial Defense]/Cloak'
flags: [python]

parameters:
- id: key_file
  label: Key File
  dtype: file_open
  default: ''
- id: bandwidth
  label: Bandwidth
  dtype: float
  default: '0.35'

inputs:
- domain: stream
  dtype: complex

outputs:
- domain: stream
  dtype: complex

asserts:
- ${ len(key_file) > 0 }
- ${ 0.001 <= bandwidth <= 0.7 }

templates:
  imports: from gnuradio import advdefense
  make: advdefense.uncloak(${key_file}, ${bandwidth})

documentation: |
  Finds the frames of a Cloak, and gives back the signal that went into it, for your receiver.

  Input:
      A radio's samples at any level, at the sender's sample rate. The frequency may be off by a quarter of the bandwidth, and the clock by 200 ppm.

  Output:
      The Cloak's input at its own level, plus noise, and without the channel's offsets and echoes. A lost frame becomes zeros, with a frame_lost tag. Between bursts, and under a wrong key, nothing comes out.

  Parameters:
      Key File: the sender's. Only its path is saved with the flowgraph.
      Bandwidth: exactly the sender's.

file_format: 1
