id: advdefense_front_end
label: Simulated Front End
category: '[Adversarial Defense]/2 Test a Link'
flags: [python]

parameters:
- id: snr_db
  label: SNR (dB)
  dtype: float
  default: '20'
- id: frequency_offset
  label: Frequency Offset
  dtype: float
  default: '0'
- id: clock_ppm
  label: Clock Offset (ppm)
  dtype: float
  default: '0'
- id: taps
  label: Multipath Taps
  dtype: complex_vector
  default: '[1]'
- id: gain_db
  label: Gain (dB)
  dtype: float
  default: '0'
- id: dc_offset
  label: DC Offset
  dtype: complex
  default: '0'
- id: bits
  label: Converter Bits
  dtype: int
  default: '0'
- id: seed
  label: Seed
  dtype: int
  default: '1'
  hide: part

inputs:
- domain: stream
  dtype: complex

outputs:
- domain: stream
  dtype: complex

asserts:
- ${ 0 <= bits <= 16 }
- ${ abs(frequency_offset) <= 0.5 }
- ${ len(taps) > 0 }

templates:
  imports: from gnuradio import advdefense
  make: advdefense.front_end(${snr_db}, ${frequency_offset}, ${clock_ppm}, ${taps}, ${gain_db}, ${dc_offset},
    ${bits}, ${seed})
  callbacks:
  - set_snr_db(${snr_db})

documentation: |
  All that lies between one radio's DAC and another's ADC.

  Input:
      Samples at unit power.

  Output:
      What the receiving radio would give.

  Parameters:
      SNR: per sample. At 8 samples per symbol, Es/N0 is 9 dB more.
      Frequency Offset: in cycles a sample.
      Clock Offset, Multipath Taps, Gain, DC Offset: as named; the gain applies to signal and noise.
      Converter Bits: quantises, and clips at ±1. 0 does neither.
      Seed: of the noise. Give each front end its own.

file_format: 1
