id: advdefense_dac_limiter
label: DAC Limiter
category: '[Adversarial Defense]/Framed Link'
flags: [python]

parameters:
- id: backoff_db
  label: Back-off (dB)
  dtype: float
  default: '12'

inputs:
- domain: stream
  dtype: complex

outputs:
- domain: stream
  dtype: complex

asserts:
- ${ 0 <= backoff_db <= 100 }

templates:
  imports: from gnuradio import advdefense
  make: advdefense.dac_limiter(${backoff_db})
  callbacks:
  - set_backoff_db(${backoff_db})

documentation: |
  Keeps I and Q inside the ±1 of a radio's DAC. A Function Probe can read clipped, the count of clipped samples.

  Input:
      Samples at unit power.

  Output:
      Samples for a radio sink, with their tags.

  Parameters:
      Back-off: the mean power under full scale. At 12 dB none of our waveforms clips.

file_format: 1
