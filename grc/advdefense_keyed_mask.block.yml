id: advdefense_keyed_mask
label: Keyed Mask
category: '[Adversarial Defense]/5 Keyed Link'
flags: [python]

parameters:
- id: modulation
  label: Modulation
  dtype: string
  default: QPSK
  options: [8PSK, BPSK, QPSK, PAM4, QAM16, QAM64]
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
- ${ modulation.upper().replace('-', '').replace('_', '').replace(' ', '') in '8PSK PSK8 BPSK QPSK PAM4
  4PAM QAM16 16QAM QAM64 64QAM'.split() }
- ${ len(key_file) > 0 }

templates:
  imports: from gnuradio import advdefense
  make: advdefense.keyed_mask(${modulation}, ${key_file})
  callbacks:
  - set_modulation(${modulation})

documentation: |
  Mixes each frame of 2,304 symbols under a key and a fresh nonce, so that all six linear modulations look alike. It does not replace encryption.

  Input:
      Symbols at unit power, one an item. A modulation tag changes that setting from its symbol on.

  Output:
      Frames of symbols, with preamble, pilots and nonce, ready for a pulse filter. Each starts with a frame_len tag.

  Parameters:
      Modulation: 8PSK, BPSK, QPSK, PAM4, QAM16 or QAM64. FSK has no symbols to mix. A change applies from the next frame.
      Key File: from `advdefense keygen`. Only its path is saved with the flowgraph. There is no default.

file_format: 1
