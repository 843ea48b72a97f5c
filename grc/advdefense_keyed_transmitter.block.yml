id: advdefense_keyed_transmitter
label: Keyed Transmitter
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
- id: sps
  label: Samples/Symbol
  dtype: int
  default: '8'
- id: rolloff
  label: Roll-off
  dtype: float
  default: '0.25'
- id: code_rate
  label: Code Rate
  dtype: enum
  default: '''2/3'''
  options: ['''2/3''', '''1/2''']
  option_labels: [2/3, 1/2]

inputs:
- domain: stream
  dtype: byte

outputs:
- domain: stream
  dtype: complex

asserts:
- ${ modulation.upper().replace('-', '').replace('_', '').replace(' ', '') in '8PSK PSK8 BPSK QPSK PAM4
  4PAM QAM16 16QAM QAM64 64QAM'.split() }
- ${ len(key_file) > 0 }
- ${ sps in range(2, 65) }
- ${ 0 < rolloff <= 1 }

templates:
  imports: from gnuradio import advdefense
  make: advdefense.keyed_transmitter(${modulation}, ${key_file}, ${sps}, ${rolloff}, ${code_rate})

documentation: |
  The Transmitter with a Keyed Mask inside. It needs no Perturber.

  Input:
      Bits, one a byte, from a Frame Source.

  Output:
      One burst at unit power for each frame, tagged tx_sob, tx_eob and packet_len.

  Parameters:
      Modulation: 8PSK, BPSK, QPSK, PAM4, QAM16 or QAM64. FSK has no symbols to mix. Behind a Frame Source it follows the tags of that block.
      Key File: from `advdefense keygen`. Only its path is saved with the flowgraph. There is no default.
      Samples/Symbol: a whole number from 2 to 64.
      Roll-off: of the root-raised-cosine pulse, which spans 10 symbols.
      Code Rate: 2/3 (128 states) or 1/2 (64 states). Both ends must agree.

file_format: 1
