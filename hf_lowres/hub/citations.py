"""Where each method comes from."""

CITATIONS = {
    "muon": "Muon: Jordan et al. 2024, Muon: An Optimizer for Hidden Layers in Neural Networks",
    "lora": "LoRA: Hu et al. 2021, LoRA: Low-Rank Adaptation of Large Language Models",
    "remap": "Rows remapped by frequency: Guo et al., Joint Modeling of Chinese Minority Language Translation Tasks",
    "character noise": "Character noise: Maurya et al. 2023, Utilizing Lexical Similarity to Enable Zero-Shot Machine "
    "Translation for Extremely Low-resource Languages",
    "subword sampling": "Subword sampling: Kudo 2018, Subword Regularization; Provilkov et al. 2020, BPE-Dropout",
    "denoising": "Denoising: Liu et al. 2020, Multilingual Denoising Pre-training for Neural Machine Translation; "
    "Reid and Artetxe 2021, PARADISE",
    "adaptive training": "Adaptive training and spelling variation: Lin, Saeed, Chang and Scholman 2023, Low-Resource "
    "Cross-Lingual Adaptive Training for Nigerian Pidgin",
    "zmbart": "ZmBART: Maurya, Desarkar, Kano and Deepshikha 2021, ZmBART: An Unsupervised Cross-lingual Transfer "
    "Framework for Language Generation",
    "maml": "Meta-XNLG: Maurya and Desarkar 2022, Meta-XNLG; Finn et al. 2017, Model-Agnostic Meta-Learning",
}
