id: advdefense_keyed_receiver
label: Keyed Receiver
category: '[Adversarial Defense]/5 Keyed Link'
flags: [python]

parameters:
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
- id: symbols
  label: Show Symbols
  dtype: bool
  default: 'False'
  options: ['False', 'True']
  option_labels: ['No', 'Yes']

inputs:
- domain: stream
  dtype: complex

outputs:
- label: bits
  domain: stream
  dtype: byte
- label: symbols
  domain: stream
  dtype: complex
  multiplicity: ${ 1 if symbols else 0 }

asserts:
- ${ len(key_file) > 0 }
- ${ sps in range(2, 65) }
- ${ 0 < rolloff <= 1 }

templates:
  imports: from gnuradio import advdefense
  make: advdefense.keyed_receiver(${key_file}, ${sps}, ${rolloff}, ${code_rate}, symbols=${symbols})

documentation: |
  The Receiver with a Keyed Unmask inside. It learns each frame's modulation from the masked header.

  Input:
      Baseband samples at any level, within 0.005 cycles a sample and 50 ppm.

  Output:
      bits: one a byte, of every frame under this key, for a Frame Sink.
      symbols: of those frames, unmasked.

  Parameters:
      Key File: from `advdefense keygen`. Only its path is saved with the flowgraph. There is no default.
      Samples/Symbol: a whole number from 2 to 64.
      Roll-off: of the root-raised-cosine pulse, which spans 10 symbols.
      Code Rate: 2/3 (128 states) or 1/2 (64 states). Both ends must agree.
      Show Symbols: adds the second output.

file_format: 1
