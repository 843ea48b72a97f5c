id: advdefense_keyed_unmask
label: Keyed Unmask
category: '[Adversarial Defense]/5 Keyed Link'
flags: [python]

parameters:
- id: key_file
  label: Key File
  dtype: file_open
  default: ''

inputs:
- domain: stream
  dtype: complex

outputs:
- domain: stream
  dtype: complex

asserts:
- ${ len(key_file) > 0 }

templates:
  imports: from gnuradio import advdefense
  make: advdefense.keyed_unmask(${key_file})

documentation: |
  Undoes the Keyed Mask. A frame under another key gives no output; a Function Probe can read frames and rejected.

  Input:
      The mask's frames, synchronised and at unit gain, one symbol an item. It finds their starts by itself.

  Output:
      The symbols that were sent. Each frame starts with a modulation tag and a frame_len tag.

  Parameters:
      Key File: from `advdefense keygen`. Only its path is saved with the flowgraph. There is no default.

file_format: 1
