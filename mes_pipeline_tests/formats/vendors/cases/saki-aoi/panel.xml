<Panel barcode="PP26480031" result="failed" startDate="12/01/2026" startTime="08:34:40" side="TOP" operator="Müller">
  <Program name="PUMP-CTRL" ver="3" />
  <Image barcode="PC2648000117" id="1" result="passed">
    <Results>
      <FalseCalls>
        <Reference designator="R14" partNumber="70-0472" package="R0402" description="Shift" />
      </FalseCalls>
    </Results>
  </Image>
  <Image barcode="N/A" id="2" result="failed">
    <Results>
      <Failed>
        <Reference designator="U9" partNumber="" package="QFN24" description="Bridge" />
      </Failed>
    </Results>
  </Image>
  <Image barcode="PC2648000119" id="3" result="passed" />
</Panel>
