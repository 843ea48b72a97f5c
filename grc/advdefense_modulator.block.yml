id: advdefense_modulator
label: Modulator
category: '[Adversarial Defense]/6 Ideal Link'
flags: [python]

parameters:
- id: modulation
  label: Modulation
  dtype: string
  default: QPSK
  options: [GFSK, CPFSK, 8PSK, BPSK, QPSK, PAM4, QAM16, QAM64, GMSK, 4FSK, OQPSK, PI4QPSK, APSK16, APSK32]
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
- ${ sps in range(2, 65) }
- ${ 0 < rolloff <= 1 }

templates:
  imports: from gnuradio import advdefense
  make: advdefense.modulator(${modulation}, ${sps}, ${rolloff})

documentation: |
  Modulates at unit power. A finite stream ends with up to ten more symbols, which finish its pulses.

  Input:
      Bits, one a byte.

  Output:
      Baseband samples.

  Parameters:
      Modulation: GFSK, CPFSK, 8PSK, BPSK, QPSK, PAM4, QAM16, QAM64, GMSK, 4FSK, OQPSK, PI4QPSK, APSK16 or APSK32. OQPSK needs an even number of samples a symbol.
      Samples/Symbol: a whole number from 2 to 64.
      Roll-off: of the root-raised-cosine pulse, which spans 10 symbols. FSK ignores it.

file_format: 1
