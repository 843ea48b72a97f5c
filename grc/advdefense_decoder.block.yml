id: advdefense_decoder
label: Viterbi Decoder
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
  make: advdefense.decoder(${code_rate})

documentation: |
  Hard-decision Viterbi for the Convolutional Encoder, from gr-trellis.

  Input:
      Coded bits, one a byte, starting with a block. Only whole blocks are decoded.

  Output:
      Bits, one a byte.

  Parameters:
      Code Rate: 2/3 (128 states) or 1/2 (64 states). Both ends must agree.

file_format: 1
