id: advdefense_encoder
label: Convolutional Encoder
category: '[Adversarial Defense]/6 Ideal Link'
flags: [python]

parameters:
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
  dtype: byte

templates:
  imports: from gnuradio import advdefense
  make: advdefense.encoder(${code_rate})

documentation: |
  Encodes with gr-trellis, in blocks of 2,304 coded bits that each end in state 0. Random bits fill the last block of a finite stream.

  Input:
      Bits, one a byte: 1,528 to a block at rate 2/3, and 1,144 at rate 1/2.

  Output:
      Coded bits, one a byte.

  Parameters:
      Code Rate: 2/3 (128 states) or 1/2 (64 states). Both ends must agree.

file_format: 1
