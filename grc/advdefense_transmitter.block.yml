id: advdefense_transmitter
label: Transmitter
category: '[Adversarial Defense]/4 Framed Link'
flags: [python]

parameters:
- id: modulation
  label: Modulation
  dtype: string
  default: QPSK
  options: [GFSK, CPFSK, 8PSK, BPSK, QPSK, PAM4, QAM16, QAM64, GMSK, APSK16, APSK32]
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
- ${ modulation.upper().replace('-', '').replace('_', '').replace(' ', '') in 'GFSK CPFSK 8PSK PSK8 BPSK
  QPSK PAM4 4PAM QAM16 16QAM QAM64 64QAM GMSK MSK APSK16 16APSK APSK32 32APSK'.split() }
- ${ sps in range(2, 65) }
- ${ 0 < rolloff <= 1 }

templates:
  imports: from gnuradio import advdefense
  make: advdefense.transmitter(${modulation}, ${sps}, ${rolloff}, ${code_rate})

documentation: |
  Whitens, encodes, frames and modulates. It does not defend: put a Perturber behind it.

  Input:
      Bits, one a byte, from a Frame Source.

  Output:
      One burst at unit power for each frame, tagged tx_sob, tx_eob, packet_len and modulation.

  Parameters:
      Modulation: GFSK, CPFSK, 8PSK, BPSK, QPSK, PAM4, QAM16, QAM64, GMSK, APSK16 or APSK32. Behind a Frame Source it follows that block's tags, frame by frame.
      Samples/Symbol: a whole number from 2 to 64.
      Roll-off: of the root-raised-cosine pulse, which spans 10 symbols. FSK ignores it.
      Code Rate: 2/3 (128 states) or 1/2 (64 states). Both ends must agree.

file_format: 1
