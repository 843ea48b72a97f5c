id: advdefense_demodulator
label: Demodulator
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
- id: delay
  label: Channel Delay
  dtype: int
  default: '0'

inputs:
- domain: stream
  dtype: complex

outputs:
- domain: stream
  dtype: byte

asserts:
- ${ sps in range(2, 65) }
- ${ 0 < rolloff <= 1 }
- ${ delay >= -5 * sps }

templates:
  imports: from gnuradio import advdefense
  make: advdefense.demodulator(${modulation}, ${sps}, ${rolloff}, ${delay})

documentation: |
  Undoes the Modulator under ideal synchronisation. For a radio, use the Receiver.

  Input:
      Baseband samples at unit gain, with no carrier or clock offset.

  Output:
      Hard bits, one a byte, starting with the first that was sent.

  Parameters:
      Modulation: GFSK, CPFSK, 8PSK, BPSK, QPSK, PAM4, QAM16, QAM64, GMSK, 4FSK, OQPSK, PI4QPSK, APSK16 or APSK32. OQPSK needs an even number of samples a symbol.
      Samples/Symbol: a whole number from 2 to 64.
      Roll-off: of the root-raised-cosine pulse, which spans 10 symbols. FSK ignores it.
      Channel Delay: in samples. The stock Channel Model's is -3.

file_format: 1
