---
# An image for AWX and ansible-navigator. docs/install.md says how to build it.
version: 3

images:
  base_image:
    name: rockylinux/rockylinux:9

dependencies:
  python_interpreter:
    package_system: python3.12
    python_path: /usr/bin/python3.12
  ansible_core:
    package_pip: ansible-core>=2.16,<2.21
  ansible_runner:
    package_pip: ansible-runner
  system:
    - openssh-clients
    - sshpass
  galaxy:
    collections:
      - name: slipway/
        type: dir

additional_build_files:
  - src: dist/collections/ansible_collections/slipway/k8s
    dest: slipway

additional_build_steps:
  prepend_galaxy:
    - COPY _build/slipway /build/slipway
  append_base:
    # The distribution's default Node.js is too old.
    - RUN $PKGMGR module enable -y nodejs:22 && $PKGMGR install -y nodejs && $PKGMGR clean all
  append_final:
    - RUN node --version && ansible-doc slipway.k8s.drain | grep -q kubeconfig
