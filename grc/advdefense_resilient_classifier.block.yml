id: advdefense_resilient_classifier
label: Resilient Classifier
category: '[Adversarial Defense]/3 Protect a Classifier'
flags: [python]

parameters:
- id: method
  label: Method
  dtype: string
  default: mixture-gan
  options: [mixture-gan, mixture-gan-cnn, single-gan-cnn, constellation, adversarial-training,
    low-pass, undefended]
- id: classes
  label: Classes
  dtype: string
  default: ''
  hide: ${ 'none' if method == 'constellation' else 'part' }
- id: pool
  label: Pooled Windows
  dtype: int
  default: '1'
- id: truth
  label: Truth
  dtype: string
  default: ''
  options: ['', BPSK, QPSK, 8PSK, QAM16, PAM4, QAM64, OQPSK, PI4QPSK, APSK16, APSK32]
  option_labels: [Unknown, BPSK, QPSK, 8PSK, QAM16, PAM4, QAM64, OQPSK, PI4QPSK, APSK16, APSK32]
- id: live
  label: Skip When Slow
  dtype: bool
  default: 'False'
  options: ['False', 'True']
  option_labels: ['No', 'Yes']
- id: model
  label: Model
  dtype: file_open
  default: ''
  hide: part
- id: search_steps
  label: Search Steps
  dtype: int
  default: '0'
  hide: part
- id: restarts
  label: Restarts
  dtype: int
  default: '1'
  hide: part
- id: reset_on
  label: Reset When
  dtype: raw
  default: None
  hide: part

inputs:
- domain: stream
  dtype: complex
- domain: message
  id: truth
  optional: true

outputs:
- domain: message
  id: verdict
  optional: true

asserts:
- ${ 1 <= pool <= 16 }
- ${ search_steps >= 0 }
- ${ restarts >= 1 }
- ${ restarts == 1 or search_steps > 0 }
- ${ search_steps == 0 or 'gan' in method }

templates:
  imports: from gnuradio import advdefense
  make: advdefense.resilient_classifier(${model}, method=${method}, classes=${classes},
    pool=${pool}, search_steps=${search_steps}, restarts=${restarts}, truth=${truth}, live=${live})
  callbacks:
  - set_truth(${truth})
  - 'reset()  # after a change of ${reset_on}'

documentation: |
  Names each window of 1,024 samples as BPSK, QPSK, 8PSK or QAM16, even under adversarial interference, and says whether the window looks attacked.

  A Function Probe can read label, probabilities, accuracy, attacked_share, windows and skipped.

  Input:
      Baseband samples at 8 per symbol and any level, with the carrier within 0.02 cycles a sample of the centre. A modulation tag gives the truth from its sample on.
      truth: a class name.

  Output:
      verdict: for each window, a dictionary of label, probabilities, offset and attacked. Idle air has the label "no signal".

  Parameters:
      Method: mixture-gan lets the best-fitting generator name the class. constellation is the same fit with no GAN, and faster. The others are there to compare with.
      Classes: for the constellation method, any two or more of our linear modulations, with commas. Empty is the four above.
      Pooled Windows: how many windows in a row get one verdict. More withstand a stronger attacker.
      Truth: the class to score against.
      Skip When Slow: for a radio. Windows that there is no time for are counted and skipped.
      Model: a file from "advdefense train mixture-gan". Empty is the shipped one.
      Search Steps: of latent search beyond the encoder's guess, for the GAN methods. Slow.
      Restarts: of that search. All but the first start at random.
      Reset When: variables, such as (psr_db, modulation), whose change restarts the counts.

file_format: 1
