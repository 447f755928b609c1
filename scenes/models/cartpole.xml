<mujoco model="cartpole">
  <compiler angle="radian" />
  <option timestep="0.005" integrator="RK4">
    <flag contact="disable" />
  </option>
  <worldbody>
    <geom name="rail" type="capsule" size="0.015" fromto="-2 0 1 2 0 1" rgba="0.5 0.5 0.55 1" />
    <body name="cart" pos="0 0 1">
      <joint name="slider" type="slide" axis="1 0 0" range="-1.8 1.8" damping="0.05" />
      <geom name="cart" type="box" size="0.14 0.06 0.05" mass="1" />
      <!-- The pole is upright at an angle of 0. Its hinge has no range, so whole turns do not count as error. -->
      <body name="pole" pos="0 -0.09 0">
        <joint name="hinge" type="hinge" axis="0 1 0" damping="0.0005" />
        <geom name="pole" type="capsule" size="0.02" fromto="0 0 0 0 0 0.8" mass="0.2" />
        <site name="tip" pos="0 0 0.8" />
      </body>
    </body>
  </worldbody>
  <actuator>
    <motor name="slider" joint="slider" ctrlrange="-12 12" />
  </actuator>
</mujoco>
