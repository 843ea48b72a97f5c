id: advdefense_modulator
label: Modulator
category: '[Adversarial Defense]/Ideal Link'
flags: [python]

parameters:
- id: modulation
  label: Modulation
  dtype: string
  default: QPSK
  options: [GFSK, CPFSK, 8PSK, BPSK, QPSK, PAM4, QAM16, QAM64]
- id: sps
  label: Samples/Symbol
  dtype: int
  default: '8'
- id: rolloff
  label: Roll-off
  dtype: float
  default: '0.25'

inputs:
- domain: stream
  dtype: byte

outputs:
- domain: stream
  dtype: complex

asserts:
- ${ modulation.upper().replace('-', '').replace('_', '').replace(' ', '') in 'GFSK CPFSK 8PSK PSK8 BPSK
  QPSK PAM4 4PAM QAM16 16QAM QAM64 64QAM'.split() }
- ${ sps in range(2, 65, 2) }
- ${ 0 < rolloff <= 1 }

templates:
  imports: from gnuradio import advdefense
  make: advdefense.modulator(${modulation}, ${sps}, ${rolloff})

documentation: |
  Gray-coded modulation at unit power, from stock blocks.

  Input:
      Bits, one a byte.

  Output:
      Baseband samples.

  Parameters:
      Modulation: GFSK, CPFSK, 8PSK, BPSK, QPSK, PAM4, QAM16 or QAM64.
      Samples/Symbol: a whole number from 2 to 64.
      Roll-off: of the root-raised-cosine pulse, which spans 10 symbols. FSK ignores it.

file_format: 1
