# Every figure here is the paper's, for its authors' program. No weights are published.
Collections:
  - Name: SEAS
    Paper:
      Title: Scene-Adaptive Person Search via Bilateral Modulations
    README: README.md
  - Name: Baselines
    README: docs/baselines.md
Models:
  - Name: seas_convnext_cuhk-sysu
    In Collection: SEAS
    Config: configs/seas/seas_convnext_cuhk-sysu.py
    Metadata: {Training Data: CUHK-SYSU}
    Results:
      - Task: Person Search
        Dataset: CUHK-SYSU
        Metrics: {mAP in the paper: 97.1, top-1 in the paper: 97.8}  # Table 1
  - Name: seas_convnext_prw
    In Collection: SEAS
    Config: configs/seas/seas_convnext_prw.py
    Metadata: {Training Data: PRW}
    Results:
      - Task: Person Search
        Dataset: PRW
        Metrics: {mAP in the paper: 60.5, top-1 in the paper: 89.5}  # Table 1
  - Name: seas_resnet50_cuhk-sysu
    In Collection: SEAS
    Config: configs/seas/seas_resnet50_cuhk-sysu.py
    Metadata: {Training Data: CUHK-SYSU}
    Results:
      - Task: Person Search
        Dataset: CUHK-SYSU
        Metrics: {mAP in the paper: 96.2, top-1 in the paper: 97.1}  # Table 1
  - Name: seas_resnet50_prw
    In Collection: SEAS
    Config: configs/seas/seas_resnet50_prw.py
    Metadata: {Training Data: PRW}
    Results:
      - Task: Person Search
        Dataset: PRW
        Metrics: {mAP in the paper: 52.0, top-1 in the paper: 85.7}  # Table 1
  - Name: seas_convnext_gfe_cuhk-sysu
    In Collection: SEAS
    Config: configs/ablations/seas_convnext_gfe_cuhk-sysu.py
    Metadata: {Training Data: CUHK-SYSU}
    Results:
      - Task: Person Search
        Dataset: CUHK-SYSU
        Metrics: {mAP in the paper: 94.5, top-1 in the paper: 94.8}  # Table 4
  - Name: seas_convnext_gfe_prw
    In Collection: SEAS
    Config: configs/ablations/seas_convnext_gfe_prw.py
    Metadata: {Training Data: PRW}
    Results:
      - Task: Person Search
        Dataset: PRW
        Metrics: {mAP in the paper: 43.3, top-1 in the paper: 79.4}  # Table 4
  - Name: seas_convnext_conv5-only_cuhk-sysu
    In Collection: SEAS
    Config: configs/ablations/seas_convnext_conv5-only_cuhk-sysu.py
    Metadata: {Training Data: CUHK-SYSU}
    Results:
      - Task: Person Search
        Dataset: CUHK-SYSU
        Metrics: {mAP in the paper: 97.1, top-1 in the paper: 97.6}  # Table 4
  - Name: seas_convnext_conv5-only_prw
    In Collection: SEAS
    Config: configs/ablations/seas_convnext_conv5-only_prw.py
    Metadata: {Training Data: PRW}
    Results:
      - Task: Person Search
        Dataset: PRW
        Metrics: {mAP in the paper: 61.0, top-1 in the paper: 88.3}  # Table 4
  - Name: seas_convnext_no-bnr_cuhk-sysu
    In Collection: SEAS
    Config: configs/ablations/seas_convnext_no-bnr_cuhk-sysu.py
    Metadata: {Training Data: CUHK-SYSU}
    Results:
      - Task: Person Search
        Dataset: CUHK-SYSU
        Metrics: {mAP in the paper: 96.5, top-1 in the paper: 97.2}  # Table 5
  - Name: seas_convnext_bnr-no-norm_cuhk-sysu
    In Collection: SEAS
    Config: configs/ablations/seas_convnext_bnr-no-norm_cuhk-sysu.py
    Metadata: {Training Data: CUHK-SYSU}
    Results:
      - Task: Person Search
        Dataset: CUHK-SYSU
        Metrics: {mAP in the paper: 96.8, top-1 in the paper: 97.4}  # Table 5
  - Name: seas_convnext_no-fmn_cuhk-sysu
    In Collection: SEAS
    Config: configs/ablations/seas_convnext_no-fmn_cuhk-sysu.py
    Metadata: {Training Data: CUHK-SYSU}
    Results:
      - Task: Person Search
        Dataset: CUHK-SYSU
        Metrics: {mAP in the paper: 96.6, top-1 in the paper: 97.1}  # Table 6
  - Name: seas_convnext_no-fmn_prw
    In Collection: SEAS
    Config: configs/ablations/seas_convnext_no-fmn_prw.py
    Metadata: {Training Data: PRW}
    Results:
      - Task: Person Search
        Dataset: PRW
        Metrics: {mAP in the paper: 59.9, top-1 in the paper: 89.1}  # Table 6
  - Name: seas_convnext_linear-fmn_cuhk-sysu
    In Collection: SEAS
    Config: configs/ablations/seas_convnext_linear-fmn_cuhk-sysu.py
    Metadata: {Training Data: CUHK-SYSU}
    Results:
      - Task: Person Search
        Dataset: CUHK-SYSU
        Metrics: {mAP in the paper: 96.7, top-1 in the paper: 97.4}  # Table 6
  - Name: seas_convnext_linear-fmn_prw
    In Collection: SEAS
    Config: configs/ablations/seas_convnext_linear-fmn_prw.py
    Metadata: {Training Data: PRW}
    Results:
      - Task: Person Search
        Dataset: PRW
        Metrics: {mAP in the paper: 58.7, top-1 in the paper: 88.5}  # Table 6
  - Name: seas_convnext_margin20_cuhk-sysu
    In Collection: SEAS
    Config: configs/ablations/seas_convnext_margin20_cuhk-sysu.py
    Metadata: {Training Data: CUHK-SYSU}
    Results:
      - Task: Person Search
        Dataset: CUHK-SYSU
        Metrics: {mAP in the paper: 97.0, top-1 in the paper: 97.4}  # Table 7
  - Name: seas_convnext_margin20_prw
    In Collection: SEAS
    Config: configs/ablations/seas_convnext_margin20_prw.py
    Metadata: {Training Data: PRW}
    Results:
      - Task: Person Search
        Dataset: PRW
        Metrics: {mAP in the paper: 59.6, top-1 in the paper: 88.3}  # Table 7
  - Name: seas_convnext_margin25_prw
    In Collection: SEAS
    Config: configs/ablations/seas_convnext_margin25_prw.py
    Metadata: {Training Data: PRW}
    Results:
      - Task: Person Search
        Dataset: PRW
        Metrics: {mAP in the paper: 59.8, top-1 in the paper: 88.4}  # Table 7
  - Name: seas_convnext_margin30_cuhk-sysu
    In Collection: SEAS
    Config: configs/ablations/seas_convnext_margin30_cuhk-sysu.py
    Metadata: {Training Data: CUHK-SYSU}
    Results:
      - Task: Person Search
        Dataset: CUHK-SYSU
        Metrics: {mAP in the paper: 96.7, top-1 in the paper: 97.4}  # Table 7
  - Name: seas_convnext_margin30_prw
    In Collection: SEAS
    Config: configs/ablations/seas_convnext_margin30_prw.py
    Metadata: {Training Data: PRW}
    Results:
      - Task: Person Search
        Dataset: PRW
        Metrics: {mAP in the paper: 60.1, top-1 in the paper: 87.0}  # Table 7
  - Name: seas_convnext_margin35_cuhk-sysu
    In Collection: SEAS
    Config: configs/ablations/seas_convnext_margin35_cuhk-sysu.py
    Metadata: {Training Data: CUHK-SYSU}
    Results:
      - Task: Person Search
        Dataset: CUHK-SYSU
        Metrics: {mAP in the paper: 96.7, top-1 in the paper: 97.4}  # Table 7
  - Name: seas_convnext_margin40_cuhk-sysu
    In Collection: SEAS
    Config: configs/ablations/seas_convnext_margin40_cuhk-sysu.py
    Metadata: {Training Data: CUHK-SYSU}
    Results:
      - Task: Person Search
        Dataset: CUHK-SYSU
        Metrics: {mAP in the paper: 96.5, top-1 in the paper: 97.0}  # Table 7
  - Name: seas_convnext_margin40_prw
    In Collection: SEAS
    Config: configs/ablations/seas_convnext_margin40_prw.py
    Metadata: {Training Data: PRW}
    Results:
      - Task: Person Search
        Dataset: PRW
        Metrics: {mAP in the paper: 60.2, top-1 in the paper: 89.1}  # Table 7
  - Name: seas_convnext_literal_prw
    In Collection: SEAS
    Config: configs/ablations/seas_convnext_literal_prw.py
    Metadata: {Training Data: PRW}
  - Name: seas_convnext-in22k_prw
    In Collection: SEAS
    Config: configs/seas/seas_convnext-in22k_prw.py
    Metadata: {Training Data: PRW}
  - Name: seas_convnext_12gb_prw
    In Collection: SEAS
    Config: configs/seas/seas_convnext_12gb_prw.py
    Metadata: {Training Data: PRW}
  - Name: seas_convnext-atto_prw
    In Collection: SEAS
    Config: configs/seas/seas_convnext-atto_prw.py
    Metadata: {Training Data: PRW}
  - Name: seas_convnext-atto-stripes_prw
    In Collection: SEAS
    Config: configs/seas/seas_convnext-atto-stripes_prw.py
    Metadata: {Training Data: PRW}
  - Name: seas_convnext-stripes_prw
    In Collection: SEAS
    Config: configs/seas/seas_convnext-stripes_prw.py
    Metadata: {Training Data: PRW}
  - Name: seas_solider_prw
    In Collection: SEAS
    Config: configs/seas/seas_solider_prw.py
    Metadata: {Training Data: PRW}
  - Name: seas_swin-t_prw
    In Collection: SEAS
    Config: configs/seas/seas_swin-t_prw.py
    Metadata: {Training Data: PRW}
  - Name: nae_convnext-atto_prw
    In Collection: Baselines
    Config: configs/baselines/nae_convnext-atto_prw.py
    Metadata: {Training Data: PRW}
  - Name: nae_resnet50_cuhk-sysu
    In Collection: Baselines
    Config: configs/baselines/nae_resnet50_cuhk-sysu.py
    Metadata: {Training Data: CUHK-SYSU}
  - Name: nae_resnet50_prw
    In Collection: Baselines
    Config: configs/baselines/nae_resnet50_prw.py
    Metadata: {Training Data: PRW}
  - Name: oim_convnext-atto_prw
    In Collection: Baselines
    Config: configs/baselines/oim_convnext-atto_prw.py
    Metadata: {Training Data: PRW}
  - Name: oim_resnet50_cuhk-sysu
    In Collection: Baselines
    Config: configs/baselines/oim_resnet50_cuhk-sysu.py
    Metadata: {Training Data: CUHK-SYSU}
  - Name: oim_resnet50_prw
    In Collection: Baselines
    Config: configs/baselines/oim_resnet50_prw.py
    Metadata: {Training Data: PRW}
  - Name: seqnet_convnext-atto_prw
    In Collection: Baselines
    Config: configs/baselines/seqnet_convnext-atto_prw.py
    Metadata: {Training Data: PRW}
  - Name: seqnet_resnet50_cuhk-sysu
    In Collection: Baselines
    Config: configs/baselines/seqnet_resnet50_cuhk-sysu.py
    Metadata: {Training Data: CUHK-SYSU}
  - Name: seqnet_resnet50_prw
    In Collection: Baselines
    Config: configs/baselines/seqnet_resnet50_prw.py
    Metadata: {Training Data: PRW}
