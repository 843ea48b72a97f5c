id: advdefense_frame_sink
label: Frame Sink
category: '[Adversarial Defense]/4 Framed Link'
flags: [python]

parameters:
- id: code_rate
  label: Code Rate
  dtype: enum
  default: '''2/3'''
  options: ['''2/3''', '''1/2''']
  option_labels: [2/3, 1/2]
- id: path
  label: File
  dtype: file_save
  default: ''
- id: reset_on
  label: Reset When
  dtype: raw
  default: None
  hide: part

inputs:
- domain: stream
  dtype: byte

templates:
  imports: from gnuradio import advdefense
  make: advdefense.frame_sink(${code_rate}, ${path})
  callbacks:
  - 'reset()  # after a change of ${reset_on}'

documentation: |
  Checks frames, and writes the file that was sent or counts the errors of the test sequence.

  A Function Probe can read frames, frames_lost, bits, errors and ber.

  Input:
      Bits, one a byte, from a Receiver.

  Parameters:
      Code Rate: 2/3 (128 states) or 1/2 (64 states). Both ends must agree.
      File: written once the whole file has come. If the flowgraph stops before that, File is left
          as it was, and what has come is put beside it with .partial added to the name.
      Reset When: variables, such as (snr_db, strength), whose change restarts the counts.

file_format: 1
